"""Ends a process's work when it is told to, as by the SIGTERM that Airflow sends when a run is marked as failed.

The request loop and the clock's sleep are the only places that look. So every thread finishes the request that is in
flight, records its answer, and goes no further.
"""

# Not an Event: a signal handler that takes a lock can find its own thread holding it.
_is_told_to_stop = False


class Stopped(BaseException):
    """Like KeyboardInterrupt, it is no Exception, so that nothing takes it for a vendor's trouble and carries on."""


def stop() -> None:
    global _is_told_to_stop
    _is_told_to_stop = True


def begin() -> None:
    global _is_told_to_stop
    _is_told_to_stop = False


def raise_if_stopped() -> None:
    if _is_told_to_stop:
        raise Stopped("The task was told to stop, and sent nothing more. The next run goes on from there.")
