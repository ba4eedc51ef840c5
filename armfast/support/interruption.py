"""Lets Ctrl-C, which only the main thread sees, stop the work on other threads."""

import threading

_this_thread = threading.local()


class Interrupted(BaseException):
    """The fit that this thread works for has ended. No `except Exception` may mistake this for a failed candidate."""


def obey(stop: threading.Event) -> None:
    _this_thread.stop = stop


def checkpoint() -> None:
    """Call this between the steps of any loop that may run for more than a moment."""
    stop = getattr(_this_thread, "stop", None)
    if stop is not None and stop.is_set():
        raise Interrupted
