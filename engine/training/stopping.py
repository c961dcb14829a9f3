"""Letting workers give up in the middle of a shard, so that Ctrl-C does not wait for it."""

from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event

STOP: ContextVar[Event | None] = ContextVar("stop", default=None)
"""Each worker thread holds its workshop's signal here."""


def check_stop() -> None:
    if (stop := STOP.get()) and stop.is_set():
        raise CancelledError
