"""Notices a glob that matches the exports of two shops, whose listings would replace each other in turn."""

import re
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from cardsync.inventory.keys import places_in
from cardsync.tabular.sources import File
from cardsync.tabular.text import from_frame

_RECENT = timedelta(days=7)
_ENOUGH_TO_TELL = 10
_DATE_OR_COPY = re.compile(r"\d[-\d_.: Th]{4,}\d(Z|UTC| ?[AP]M)?| ?\(\d+\)")


def earlier_match(files: Sequence[File]) -> File | None:
    """The recent file to compare the last one with, preferably one whose name differs in more than a date."""
    recent = [file for file in files[:-1] if files[-1].taken_at - file.taken_at <= _RECENT]
    return next(reversed([file for file in recent if _named_apart(file, files[-1])] or recent), None)


def are_two_shops(one: File, rows: pd.DataFrame, other: File, other_rows: pd.DataFrame) -> bool:
    """Whether under half of the smaller file's stock is in the larger. A partial export of one shop passes."""
    smaller, larger = sorted((rows, other_rows), key=lambda frame: (frame["quantity"] > 0).sum())
    stock = smaller[smaller["quantity"] > 0]
    places = places_in(from_frame(stock["sku"]), from_frame(larger["sku"]))
    shared = places >= 0
    apart = _named_apart(one, other)
    if len(stock) < _ENOUGH_TO_TELL:
        return apart and len(stock) > 0 and not shared.any()
    if apart:
        # Two branches may have the same SKUs, but not the same counts.
        shared &= larger["quantity"].to_numpy()[places] == stock["quantity"].to_numpy()
    return bool(np.count_nonzero(shared) * 2 < len(stock))


def _named_apart(one: File, other: File) -> bool:
    """Whether their paths differ in more than a date, a time or the number that a browser gives a second download."""
    return _DATE_OR_COPY.sub("", str(one.path)) != _DATE_OR_COPY.sub("", str(other.path))
