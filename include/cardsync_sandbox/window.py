"""A rate limit's count of requests."""

from datetime import datetime


class Window:
    """A fixed window, which opens at the first request after the last one closed."""

    def __init__(self) -> None:
        self.used = 0
        self.closes_at = 0.0

    def roll(self, now: datetime, seconds: float) -> None:
        if now.timestamp() >= self.closes_at:
            self.used, self.closes_at = 0, now.timestamp() + seconds

    def admit(self, now: datetime, limit: int | None, seconds: float) -> float:
        """Count a request and return 0, or return how long it must wait."""
        if limit is None:
            return 0
        self.roll(now, seconds)
        if self.used >= limit:
            return self.closes_at - now.timestamp()
        self.used += 1
        return 0
