"""Brokers as operators have them, and the Compose file."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import kombu
from amqp.exceptions import AMQPError

from tests.drills.judge import promise, under_way
from tests.harness import certificates
from tests.harness.data import make_bot
from tests.harness.processes import ROOT, program, wait_for
from tests.harness.servers import RabbitMQ, Redis
from tests.harness.table import Finding


def rabbitmq(install):
    with kombu.Connection(install.broker.url) as connection:
        connection.connect()
        version = connection.connection.server_properties["version"]
        try:
            connection.channel().queue_declare("transient", durable=False, exclusive=False)
            is_strict = False
        except AMQPError:
            is_strict = True
    yield Finding(f"RabbitMQ {version} refuses transient queues", is_strict)

    def start():
        """With gossip and mingle, which have queues of their own."""
        command = ("celery", "-A", "config", "worker", "-n", "same@test", "-l", "INFO")
        process = install.spawn("worker", *command)
        wait_for(lambda: " ready." in process.log.read_text(), 60)
        return process

    worker = start()
    for how in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
        if how == signal.SIGTERM:
            worker.stop()
        else:
            worker.signal_all(how)  # a frozen one keeps its connection and its queues
        worker = start()
        sent = promise(*under_way(40))
        yield Finding(f"under the same name after {how.name}: {sent.text}", sent.holds)
    ping = [sys.executable, "-m", "celery", "-A", "config", "inspect", "ping", "-t", "10"]
    install.kill_all(spare=[worker, install.simulator_process])
    answer = subprocess.run(ping, cwd=ROOT, env=install.environment(), capture_output=True)
    yield Finding("it answers a ping", b"pong" in answer.stdout)


def redis_tls(install):
    yield from _tls(install, Redis, "rediss://{host}:{port}/0")


def rabbitmq_tls(install):
    yield from _tls(install, RabbitMQ, "amqps://guest:guest@{host}:{port}//")


def _tls(install, kind, template):
    own, other = (certificates.issue(install.home / name) for name in ("own", "other"))
    server = kind(tls=own)
    install.servers.append(server)
    server.start()

    def address(query, host="localhost"):
        return template.format(host=host, port=server.tls_port) + query

    def doctor(url, **settings):
        return install.command("doctor", "--only", "broker", CELERY_BROKER_URL=url, **settings)

    verified = f"?ssl_ca_certs={own}/authority.pem"
    refused = {
        "another authority": address(verified.replace(str(own), str(other))),
        "another name": address(verified, host="127.0.0.1"),
        "the system's authorities": address(""),
    }
    for name, url in refused.items():
        yield Finding(f"refused with {name}", "certificate verify failed" in doctor(url).stdout)
    yield Finding("the verified form is fine", doctor(address(verified)).stdout.startswith("ok"))
    unverified = address("?ssl_cert_reqs=none", host="127.0.0.1")
    yield Finding("it can be told not to verify", doctor(unverified).stdout.startswith("ok"))

    settings = {"CELERY_BROKER_URL": address(verified)}
    install.worker(**settings)
    install.beat(**settings)
    bot = make_bot(20)
    install.command("broadcast", "--text", "Hello", "--wait", **settings).check_returncode()
    yield Finding(f"{bot.telegram.count()} of 20 sent", bot.telegram.count() == 20)


def compose(install):
    """As far as it goes without an engine."""
    folder = shutil.copytree(ROOT / "deploy", install.home / "deploy")
    shutil.copytree(ROOT / "config/server", install.home / "config/server")
    example = (folder / "example.env").read_text()
    (folder / ".env").write_text(example.replace("POSTGRES_PASSWORD=", "POSTGRES_PASSWORD=a1"))
    tool = [shutil.which("docker-compose")]
    if not tool[0]:
        tool = [program("docker", "docker-compose"), "compose"]
    command = [*tool, "--profile", "*", "config", "--format", "json"]
    output = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    services = json.loads(output)["services"].values()
    (built,) = [service for service in services if "build" in service]
    ours = [service for service in services if service["image"] == built["image"]]
    yield Finding(f"{len(ours)} services share the one image that is built", len(ours) == 9)
    (caddy,) = [service for service in services if "https" in service.get("profiles", ())]
    yield Finding("Caddy has its site", Path(caddy["volumes"][0]["source"]).is_file())
    rotated = [service for service in services if "max-size" in service["logging"]["options"]]
    yield Finding(f"{len(rotated)} logs rotate", len(rotated) == len(services))
    settings = built["environment"] | {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    result = install.command("doctor", "--only", "settings", **settings)
    yield Finding(f"with example.env: {result.stdout.strip()}", not result.returncode)
