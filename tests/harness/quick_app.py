"""The product's Celery app, which sweeps and polls more often, so that tests wait less."""

from config import worker
from config.celery import app  # noqa: F401

worker.STAND_IN_SECONDS = 2  # as often as beat
worker._POLL_SECONDS = dict.fromkeys(worker._POLL_SECONDS, 0.05)
