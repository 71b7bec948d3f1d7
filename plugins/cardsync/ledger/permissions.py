"""Folders for the ledger and the stored files: kept from the machine's other users, and safe from a power cut."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path


def make_folder(folder: Path, group_bits: int = 0) -> None:
    """Create the folder and any missing parents, for their owner alone unless `group_bits` let the group in."""
    if folder.is_dir():
        return
    make_folder(folder.parent, group_bits)
    folder.mkdir(mode=0o700, exist_ok=True)
    if group_bits:
        folder.chmod(stat.S_ISGID | 0o700 | group_bits)
    flush_to_disk(folder.parent)


def flush_to_disk(path: Path) -> None:
    """Wait until a file's contents, or the names in a folder, are on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Some network file systems can't do this, and a folder above ours may be closed to us.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise


def shared_group_bits(folder: Path) -> int:
    """The group's permissions on a folder with the setgid bit, which is how Unix marks one as shared. Otherwise 0."""
    mode = folder.stat().st_mode
    return mode & stat.S_IRWXG if mode & stat.S_ISGID else 0


def close_to_others(path: Path, group_bits: int = 0) -> None:
    """Make private what is open to everyone. What its owner has shared with only a group stays so."""
    # Only the owner may change a mode, and some network file systems have none.
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & stat.S_IRWXO:
            path.chmod(mode & ~(stat.S_IRWXG | stat.S_IRWXO) | mode & group_bits)
