"""Keeps Python's garbage collector from slowing down work that makes many objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def fewer_collections() -> Iterator[None]:
    """For work whose objects mostly stay in use. By default, the collector would look through them again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        # Where threads overlap, only the first has seen the usual threshold.
        if usual[0] != _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(*usual)
