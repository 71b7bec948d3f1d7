"""`cardsync sandbox`."""

from cardsync.errors import CardsyncError
from cardsync_sandbox import serve


def run_sandbox(host: str, port: int, faults: bool) -> None:
    try:
        serve(host, port, faults)
    except OSError as error:
        raise CardsyncError(f"Can't listen on {host}:{port}: {error.strerror}.") from None
