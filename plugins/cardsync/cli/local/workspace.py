"""A temporary folder and its processes, which are gone afterwards however the command ends."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cardsync.cli.local.processes import Processes

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def workspace(command: str) -> Iterator[Processes]:
    stop_on_signals()
    with TemporaryDirectory(prefix=f"cardsync-{command}-") as folder, Processes(Path(folder)) as processes:
        yield processes


def stop_on_signals() -> None:
    """A closed terminal or a `kill` must clean up as Ctrl-C does, and a background job starts with Ctrl-C ignored."""
    is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for each in _STOP_SIGNALS:
        if not (each == signal.SIGHUP and is_under_nohup):
            signal.signal(each, _interrupt_once)


def _interrupt_once(*_: object) -> None:
    """A second signal, such as the one that make passes on, must not cut the cleaning up short."""
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
