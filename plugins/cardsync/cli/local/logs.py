"""Keeps a store's logs from filling its disk. Airflow never removes any."""

import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

_KEPT_FOR = timedelta(days=30).total_seconds()
_MOST_BYTES = 20 * 2**20


def trim_logs(folder: Path, now: float) -> None:
    """A failure here, as on a full disk, must not stop the store."""
    for log in folder.glob("*.log"):
        with suppress(OSError):
            if log.stat().st_size > _MOST_BYTES:
                # Its component has it open, so it is emptied and not renamed.
                shutil.copyfile(log, log.with_suffix(".log.1"))
                log.write_bytes(b"")

    # The logs of tasks and of parsing are in folders. Those in a folder come before the folder.
    for path in sorted(folder.glob("*/**/*"), reverse=True):
        with suppress(OSError):
            if path.lstat().st_mtime > now - _KEPT_FOR:
                continue
            if path.is_dir():
                path.rmdir()
            else:
                path.unlink()
