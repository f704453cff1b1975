"""Starts Python programs as forks of a process that has already imported the large libraries.

Importing them is most of what a worker or a command does in a test. The program still reads its
own settings and imports Telecast afresh. Drills and benchmarks start programs the ordinary way.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path

from django.db.backends.signals import connection_created

from tests.harness.processes import ROOT, Process

_LIBRARIES = """
    aiohttp.web aiohttp_socks celery.app.base celery.app.trace celery.apps.beat celery.apps.worker
    celery.backends.base celery.bin.celery celery.concurrency.prefork celery.worker.consumer chardet
    cron_descriptor cryptography.fernet django.contrib.admin django.contrib.postgres.fields
    django.core.management django.core.wsgi django.db.migrations.executor django.test environ
    feedparser gunicorn.app.wsgiapp httpcore httpx kombu.transport.redis liquid nh3 PIL.Image
    prometheus_client psutil psycopg pydantic.fields pydantic.main segno
    telegram tqdm uvloop xlsxwriter
"""
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, *_LIBRARIES.split()])


class Fork(Process):
    """What `python -m` would run with these arguments."""

    def __init__(self, arguments, log, env, errors=None):
        self.log = Path(log)
        self.log.touch()
        task = (list(map(str, arguments)), env, log, errors or log)
        self.popen = _AsPopen(_context.Process(target=_become, args=task))


class _AsPopen:
    def __init__(self, process):
        process.start()
        self._process, self.pid = process, process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.pid, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def skip_sqlite_syncs():
    """Only a crash of the machine could tell the difference."""
    connection_created.connect(_skip_syncs)


def _skip_syncs(connection, **kwargs):
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA synchronous=OFF")


def _become(arguments, environment, output, errors):
    skip_sqlite_syncs()
    gc.freeze()
    gc.set_threshold(50_000)
    os.setsid()
    os.chdir(ROOT)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in ((1, output), (2, errors)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    sys.argv, sys.dont_write_bytecode = arguments, False
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
