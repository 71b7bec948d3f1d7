"""Posts bodies that are already in memory, and looks only at each reply's status."""

import sys
from pathlib import Path

import requests

from benchmarks import stopwatch

url, batches = sys.argv[1:]
bodies = [b'{"items":%b}' % items for items in Path(batches).read_bytes().splitlines()]


def post() -> None:
    with requests.Session() as session:
        session.headers.update({"Authorization": "Bearer sandbox-key", "Content-Type": "application/json"})
        for body in bodies:
            session.post(f"{url}/listings/bulk", body, timeout=30).raise_for_status()


stopwatch.report("post_listings", post)
