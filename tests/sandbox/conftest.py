from datetime import UTC, datetime, timedelta

import pytest
import requests

from cardsync_sandbox import Sandbox


class Clock:
    def __init__(self):
        self.time = datetime(2026, 3, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.time

    def advance(self, **span):
        self.time += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def box(clock):
    with Sandbox(now=clock) as sandbox:
        yield sandbox


@pytest.fixture
def call():
    """`call(vendor, "POST /path", body, key=...)`, where other keywords are the query."""
    with requests.Session() as session:
        session.trust_env = False

        def send(vendor, line, body=None, *, key=None, headers=None, options=None, **query):
            method, path = line.split()
            headers = {"Authorization": "Bearer sandbox-key", "Idempotency-Key": key, **(headers or {})}
            options = {"timeout": 10, "allow_redirects": False, **(options or {})}
            return session.request(method, vendor.url + path, json=body, params=query, headers=headers, **options)

        yield send
