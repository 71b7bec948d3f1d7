"""Lays out a chart of stacked bars, one for each day. Places and sizes are percentages of the plot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import count

from cardsync.web.wording import money

# One change beside a million is still worth seeing.
_LOWEST_BAR = 1.0


@dataclass(frozen=True)
class Bar:
    series: str
    x: float
    y: float
    width: float
    height: float
    caption: str


@dataclass(frozen=True)
class Chart:
    title: str
    days: Sequence[date]
    series: Mapping[str, Mapping[date, int]]
    in_cents: bool = False

    @cached_property
    def top(self) -> int:
        """A round number, with a whole half, that no bar passes."""
        highest = max(sum(values.get(day, 0) for values in self.series.values()) for day in self.days)
        rounds: Iterator[int] = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10))
        return next(top for top in rounds if top >= highest)

    @property
    def ticks(self) -> dict[int, str]:
        return {100 - share: self._written(self.top * share // 100).removesuffix(".00") for share in (0, 50, 100)}

    @cached_property
    def bars(self) -> list[Bar]:
        return [bar for place, day in enumerate(self.days) for bar in self._stack(place, day)]

    def _stack(self, place: int, day: date) -> Iterator[Bar]:
        slot = 100 / len(self.days)
        y = 100.0
        for name, values in self.series.items():
            if (value := values.get(day, 0)) > 0:
                height = max(100 * value / self.top, _LOWEST_BAR)
                y -= height
                caption = f"{day:%b} {day.day}: {self._written(value)} {name}"
                yield Bar(name, slot * (place + 0.15), y, slot * 0.7, height, caption)

    def _written(self, value: int) -> str:
        return money(value) if self.in_cents else f"{value:,}"
