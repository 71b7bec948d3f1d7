"""`cardsync till-file`: the file for TCGplayer to import goes to standard output, and all else to standard error."""

import getpass
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import typer

from cardsync import dry_run
from cardsync.cli.check import prepare_airflow
from cardsync.errors import CardsyncError
from cardsync.ledger.stores.import_files import ImportFile, LeftOut
from cardsync.settings.last_good import settings_in_force
from cardsync.stock.import_files import ImportFiles


@contextmanager
def import_files_of(inventory: str) -> Iterator[ImportFiles]:
    if dry_run.is_forced():
        raise CardsyncError(
            f"{dry_run.VARIABLE} is set, so no file was made or confirmed. Its sales would be booked twice."
        )
    config = settings_in_force()
    known = {each.name: each for each in config.inventories}
    if inventory not in known:
        raise CardsyncError(
            f"{config.path} has no inventory named {inventory!r}. It has: {', '.join(known) or 'none'}."
        )
    # If every account has a mistake in its settings, opening one says what it is.
    account = min(known[inventory].accounts, key=lambda name: name not in config.accounts)
    prepare_airflow()
    from cardsync.provider.runtime import open_job

    with open_job(account, "till-file") as job:
        yield ImportFiles(job, _user())


def print_file(files: ImportFiles) -> None:
    file = files.make()
    _name(file.left_out if file else files.preview().left_out)
    if file is None or not file.row_count:
        _say("There is nothing for TCGplayer to import.")
        return
    sys.stdout.buffer.write(file.content)
    sys.stdout.buffer.flush()
    hours = (files.job.clock.now() - file.export_at).total_seconds() / 3600
    _say(
        f"{file.name} changes {file.row_count:,} of TCGplayer's counts, and was made at {file.made_at:%Y-%m-%d %H:%M} "
        f"UTC. Each row also sets the price to that in {file.export}, which is {hours:.1f} hours old. Import it once, "
        "and after Move to Live run this again with --imported."
    )


def confirm_file(files: ImportFiles) -> None:
    file = files.just_discarded()
    if file:
        typer.confirm(f"{file.name} was discarded. Was it moved live after all?", default=None, abort=True, err=True)
    else:
        file = _waiting(files)
    files.confirm(file.name)
    _say(f"Confirmed {file.name}. Its sales stay held until an export made after now is synced.")


def discard_file(files: ImportFiles) -> None:
    file = _waiting(files)
    if typer.confirm(f"Was {file.name} moved live in TCGplayer?", default=None, err=True):
        confirm_file(files)
        return
    files.discard(file.name)
    _say(f"Discarded {file.name}. Delete your copy, and clear Staged in TCGplayer. Its sales go in the next file.")


def _waiting(files: ImportFiles) -> ImportFile:
    file = files.waiting()
    if file is None:
        raise CardsyncError(f"No file is waiting for {files.job.inventory.name}, so nothing was changed.")
    return file


def _name(left_out: Iterable[LeftOut]) -> None:
    for each in left_out:
        _say(f"Left out: {each.change:+} of {each.sku!r}. {each.reason}")


def _say(message: str) -> None:
    typer.echo(message, err=True)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under an id that has no name.
        return "the command line"
