"""Lets Ctrl-C, which only the main thread sees, stop the work on other threads."""

import threading


class _Orders(threading.local):
    stop: threading.Event | None = None


_this_thread = _Orders()


class Interrupted(BaseException):
    """The fit that this thread works for has ended. No `except Exception` may mistake this for a failed candidate."""


def obey(stop: threading.Event) -> None:
    _this_thread.stop = stop


def checkpoint() -> None:
    """Call this between the steps of any loop that may run for more than a moment."""
    stop = _this_thread.stop
    if stop is not None and stop.is_set():
        raise Interrupted
