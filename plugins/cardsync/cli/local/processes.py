"""Child processes that are watched while we wait for them, and that all end when we do."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import psutil

from cardsync.errors import CardsyncError

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
_GRACE_SECONDS = 5
_POLL_SECONDS = 0.25
_LOG_LINES = 25


def claim_port(port: int = 0) -> int:
    """This loopback port if it is free, or for 0 any free one."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            # A connection that this end closes first leaves the port in TIME_WAIT. For about a minute a server can
            # still ask for it by number, but the system gives it to none that asks for any free port.
            with socket.create_connection(probe.getsockname()):
                probe.accept()[0].close()
            return int(probe.getsockname()[1])
    except OSError as error:
        raise CardsyncError(
            f"Can't listen on {LOOPBACK}:{port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Processes:
    """Each child writes to `<name>.log` in the folder, so that nothing floods the terminal."""

    def __init__(self, folder: Path, inherited: tuple[int, ...] = ()) -> None:
        """`inherited` are the open files that each child keeps open too."""
        self.folder = folder
        self._inherited = inherited
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self._running)

    @property
    def pids(self) -> list[int]:
        return [child.pid for child in self._running.values()]

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def start(
        self, name: str, *command: str | Path, environment: Mapping[str, str] | None = None, given: bytes = b""
    ) -> None:
        """The child reads `given` on its standard input."""
        with self.log(name).open("ab") as log:
            # In a session of its own a child doesn't get the terminal's Ctrl-C, and is stopped by us alone.
            self._running[name] = subprocess.Popen(
                command,
                env=environment,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                pass_fds=self._inherited,
            )
        stdin = self._running[name].stdin
        assert stdin
        with suppress(BrokenPipeError), stdin:
            stdin.write(given)

    def run(
        self, name: str, *command: str | Path, environment: Mapping[str, str] | None = None, given: bytes = b""
    ) -> None:
        self.start(name, *command, environment=environment, given=given)
        if self._running[name].wait():
            self.check()
        del self._running[name]

    def check(self) -> None:
        for name, child in self._running.items():
            if child.poll() is not None:
                ending = "\n".join(self.log(name).read_text(errors="replace").splitlines()[-_LOG_LINES:])
                raise CardsyncError(f"{name} ended with status {child.returncode}. Its log ends:\n{ending}")

    def wait_for(self, what: str, look: Callable[[], T | None], seconds: float = 300) -> T:
        """The first true value of `look`. A child that dies meanwhile ends the wait at once."""
        deadline = time.monotonic() + seconds
        while not (found := look()):
            self.check()
            if time.monotonic() > deadline:
                raise CardsyncError(f"Gave up waiting for {what} after {seconds:.0f} s.")
            time.sleep(_POLL_SECONDS)
        return found

    def family(self, name: str) -> list[psutil.Process]:
        """A child and its descendants. Airflow moves tasks into process groups of their own."""
        with suppress(psutil.NoSuchProcess):
            if self._running[name].poll() is None:
                child = psutil.Process(self._running[name].pid)
                return [child, *child.children(recursive=True)]
        return []

    def stop(self, *names: str, grace_seconds: float = _GRACE_SECONDS) -> None:
        """Ask these children to end, and then kill whatever is left of them."""
        # Listed first, because the descendants of a child that has ended can no longer be found.
        members = [member for name in names for member in self.family(name)]
        if grace_seconds:
            deadline = time.monotonic() + grace_seconds
            for name in names:
                self._running[name].terminate()
            for name in names:
                with suppress(subprocess.TimeoutExpired):
                    self._running[name].wait(max(deadline - time.monotonic(), 0))
        for member in members + [member for name in names for member in self.family(name)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        for name in names:
            self._running.pop(name).wait()
