import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
_reservations = []


class MissingProgram(Exception):
    pass


def program(name, package, also_in=()):
    path = os.pathsep.join([*map(str, also_in), os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return found
    raise MissingProgram(f"{name} is missing: sudo apt-get install {package}")


def free_port():
    """Below the range of outgoing connections, which could take it while its server is down."""
    for port in range(10_000 + os.getpid() % 200 * 100, 32_000):
        # Holding the UDP port of the same number keeps this and other test processes off it.
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError):
            reservation.bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            _reservations.append(reservation)
            return port
        reservation.close()
    raise OSError("No port is free.")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=30, every=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not so after {seconds} s: {condition}")
        time.sleep(every)
    return value


def outliving(processes, seconds):
    """Those that still run after so long. A zombie has ended, though nobody has collected it."""
    _gone, left = psutil.wait_procs(processes, timeout=seconds)
    running = []
    for process in left:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


class Process:
    """A program and its descendants."""

    def __init__(self, command, log, cwd=ROOT, **options):
        self.log = Path(log)
        with self.log.open("a") as output:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )

    @property
    def is_alive(self):
        return self.popen.poll() is None

    def family(self):
        if not self.is_alive:
            return []
        try:
            parent = psutil.Process(self.popen.pid)
            return [parent, *parent.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def members_named(self, *words):
        found = []
        for member in self.family():
            with suppress(psutil.NoSuchProcess):  # it may end, or be a zombie, by now
                title = " ".join(member.cmdline())
                if all(word in title for word in words):
                    found.append(member)
        return found

    def signal_all(self, number):
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def stop(self, number=signal.SIGTERM):
        self.popen.send_signal(number)
        return self.popen.wait(60)
