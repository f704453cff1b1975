"""Beat and long polling, which share a process under `up`. If either ends, so does the process."""

import os
import signal
import threading

import django
from celery import signals

from config.celery import app


def main() -> None:
    django.setup()
    from broadcasts.bot.polling import Polling  # it needs the models

    stop = threading.Event()

    def poll() -> None:
        try:
            Polling().run(stop)
        finally:
            if not stop.is_set():
                os.kill(os.getpid(), signal.SIGTERM)

    polling = threading.Thread(target=poll)
    signals.beat_init.connect(lambda **kwargs: polling.start(), weak=False)
    try:
        app.Beat(loglevel="WARNING").run()
    finally:
        stop.set()
        if polling.is_alive():
            polling.join()


if __name__ == "__main__":
    main()
