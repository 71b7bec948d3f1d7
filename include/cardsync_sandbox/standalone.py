"""The sandbox as a process of its own."""

import signal
from contextlib import suppress
from time import sleep

from cardsync_sandbox.control import PREFIX
from cardsync_sandbox.ps.api import PS
from cardsync_sandbox.sandbox import VENDORS, Sandbox
from cardsync_sandbox.snapcaster.api import Snapcaster
from cardsync_sandbox.vendor import API_KEY

HOST = "127.0.0.1"
PORT = 8787
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
TICK_SECONDS = 0.25


def serve(host: str = HOST, port: int = PORT, faults: bool = False) -> None:
    """Serve until Ctrl-C or SIGTERM. Call it from the main thread. A taken port is an OSError."""
    # SIGINT is set too, because a shell starts its background jobs with it ignored.
    previous = {each: signal.signal(each, signal.default_int_handler) for each in STOP_SIGNALS}
    try:
        with suppress(KeyboardInterrupt), Sandbox(port, host, faults=faults) as box:
            lines = {vendor: box.url + kind.prefix for vendor, kind in VENDORS.items()}
            lines |= {"control": box.url + PREFIX, "API key": API_KEY}
            print("\n".join(f"{name:<11} {value}" for name, value in lines.items()), flush=True)
            while True:
                _tend(box)
                sleep(TICK_SECONDS)
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def _tend(box: Sandbox) -> None:
    for account in box.accounts:
        # Only a test in the same process can read these, and they would grow for ever.
        account.requests.clear()
        if isinstance(account, Snapcaster):
            account.writes.clear()
        if isinstance(account, PS):
            account.deliver_webhooks()
