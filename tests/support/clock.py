from datetime import UTC, datetime, timedelta


class FakeClock:
    """Time passes only when something sleeps or a test moves it."""

    def __init__(self, now=datetime(2026, 10, 20, 2, tzinfo=UTC)):
        self.time = now
        self.slept = []

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.time += timedelta(seconds=seconds)

    def advance(self, **span):
        self.time += timedelta(**span)
