"""The commands and their options. Each imports what it needs when it runs, so that start-up stays short."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from cardsync.errors import CardsyncError, TemporaryError

# A traceback with local variables could show an API key.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=HEADER", help='The header of a column, as in price="Price Each".'),
]
FormatName = Annotated[
    str | None,
    typer.Option("--format", help="Such as tcgplayer or square. By default, it is told from the header."),
]
Sheet = Annotated[str | None, typer.Option(help="The worksheet to read.")]
DecimalMark = Annotated[str | None, typer.Option(help="'.' or ',', for a file whose prices don't show it.")]
Locations = Annotated[
    list[str] | None, typer.Option("--location", help="A Shopify or Square location to count. By default, all.")
]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ends the command with the message alone, since it was written for a person."""
    try:
        yield
    except (CardsyncError, TemporaryError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None


@contextmanager
def _lasting_objects() -> Iterator[None]:
    """Keeps the garbage collector off what is imported inside, which saves a quarter of the start-up and exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _enter_the_store_here() -> None:
    """Unless --store or the environment has named other settings."""
    from cardsync.cli.local.folder import StoreFolder

    if "CARDSYNC_CONFIG" not in os.environ and (store := StoreFolder.here()):
        store.enter()


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"cardsync {version('cardsync')}")
        raise typer.Exit


@app.callback()
def cardsync(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    store: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of the store that check, till-file and read --account are about."),
    ] = None,
) -> None:
    """Keep a card store's listings equal to its stock."""
    if store:
        from cardsync.cli.local.folder import StoreFolder

        with plain_errors():
            StoreFolder(store).enter()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that will keep the store.")],
    export: Annotated[str | None, typer.Option(metavar="FILE", help="An export of the till's stock.")] = None,
    shopify: Annotated[
        str | None, typer.Option(metavar="SHOP", help="Or a shop to read live, such as cards.myshopify.com.")
    ] = None,
    vendor: Annotated[list[str] | None, typer.Option(help="manapool or snapcaster. Repeat it for both.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take the default for each other question.")] = False,
    sandbox: Annotated[
        bool, typer.Option("--sandbox", help="Try it out: sell at `cardsync sandbox`, which needs no keys.")
    ] = False,
    sandbox_port: Annotated[int, typer.Option(min=1, max=65535, help="That sandbox's port.")] = 8787,
    column: Columns = None,
    format_name: FormatName = None,
    sheet: Sheet = None,
    decimal_mark: DecimalMark = None,
    location: Locations = None,
) -> None:
    """Make a store's folder from an export or a Shopify shop, asking only for what those don't say."""
    from cardsync.cli.init.run import Given, run_init
    from cardsync.cli.read import source_of

    with plain_errors():
        if export and shopify:
            raise CardsyncError("Give either --export or --shopify.")
        if not export and any((column, format_name, sheet, decimal_mark)):
            raise CardsyncError("--column, --format, --sheet and --decimal-mark say how to read the file in --export.")
        source = source_of([export], column, format_name, sheet, decimal_mark, location) if export else None
        port = sandbox_port if sandbox else None
        run_init(folder, Given(source, shopify, tuple(location or ()), vendor or [], port, yes))


@app.command()
def read(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="An export, or a glob whose newest match is read. Several are joined."),
    ] = None,
    account: Annotated[
        str | None, typer.Option(help="Instead of files: what this account would list, after its rules.")
    ] = None,
    column: Columns = None,
    format_name: FormatName = None,
    sheet: Sheet = None,
    decimal_mark: DecimalMark = None,
    location: Locations = None,
    currency: Annotated[str | None, typer.Option(help="The currency of the files that don't state one.")] = None,
) -> None:
    """Print the in-stock rows of one or more exports as CSV. Rejected rows go to standard error."""
    with _lasting_objects():
        from cardsync.cli.read import print_stock, source_of

    options = (column, format_name, sheet, decimal_mark, location, currency)
    with plain_errors():
        if files and not account:
            print_stock(source_of(files, *options))
        elif account and not (files or any(options)):
            _enter_the_store_here()
            from cardsync.cli.offer import print_offer

            print_offer(account)
        else:
            raise CardsyncError("Give either files, or --account alone, whose settings say how its source is read.")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="The earlier export.")],
    new: Annotated[str, typer.Argument(help="The later export.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print only the counts, as JSON.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="The most rows to show of each kind of change.")] = 50,
    column: Columns = None,
    format_name: FormatName = None,
    sheet: Sheet = None,
    decimal_mark: DecimalMark = None,
    location: Locations = None,
) -> None:
    """Show which listings would be added, changed and removed between two exports."""
    # Arrow's own allocator is slow to give memory back, which adds a tenth to the peak of a large diff.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with _lasting_objects():
        from cardsync.cli.diff import compare, print_counts, print_table
        from cardsync.cli.read import source_of

    with plain_errors():
        sources = (source_of([file], column, format_name, sheet, decimal_mark, location) for file in (old, new))
        comparison = compare(*sources)
    if as_json:
        print_counts(comparison)
    else:
        print_table(comparison, limit)


@app.command()
def check(account: Annotated[str | None, typer.Argument(help="By default, every account.")] = None) -> None:
    """Check the configuration, connections, ledger, sources and vendors. It changes nothing."""
    from cardsync.cli.check import print_check

    with plain_errors():
        _enter_the_store_here()
        print_check(account)


@app.command()
def till_file(
    inventory: Annotated[str, typer.Argument(help="An inventory that is a TCGplayer export.")],
    imported: Annotated[bool, typer.Option("--imported", help="Confirm the waiting file, after Move to Live.")] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Give the waiting file up.")] = False,
) -> None:
    """Print the file that gives TCGplayer the waiting sales, making it if there is none."""
    from cardsync.cli.till_file import confirm_file, discard_file, import_files_of, print_file

    with plain_errors():
        if imported and discard:
            raise CardsyncError("Give either --imported or --discard.")
        _enter_the_store_here()
        with import_files_of(inventory) as files:
            if imported:
                confirm_file(files)
            elif discard:
                discard_file(files)
            else:
                print_file(files)


@app.command()
def demo() -> None:
    """Run three nights of a sample store through the real DAGs, against the sandbox."""
    from cardsync.cli.demo.nights import run_demo

    with plain_errors():
        run_demo()


@app.command()
def up(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A store's folder, from `cardsync init`.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The UI's port; 0 takes any free one.")] = 8080,
) -> None:
    """Run a store on this machine, on loopback, until Ctrl-C. With no store given or here, run a throwaway sample."""
    from cardsync.cli.local.folder import StoreFolder

    with plain_errors():
        named = folder or context.find_root().params["store"]
        if named:
            folder = Path(named)
        elif here := StoreFolder.here():
            folder = here.path
        if folder:
            from cardsync.cli.up_store import run_store

            run_store(folder, port)
        else:
            from cardsync.cli.up import run_up

            run_up(port)


@app.command()
def sandbox(
    host: Annotated[str, typer.Option(help="Keep it off untrusted networks: anyone can control it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8787,
    faults: Annotated[bool, typer.Option("--faults", help="Spoil about one request in five, recoverably.")] = False,
) -> None:
    """Stand in for the vendors and a Shopify shop, until Ctrl-C."""
    from cardsync.cli.sandbox import run_sandbox

    with plain_errors():
        run_sandbox(host, port, faults)
