"""Steps that must follow a task's work, even if that failed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cardsync.errors import CardsyncError, RetryLater

log = logging.getLogger(__name__)


@contextmanager
def followed_by(step: Callable[[], object]) -> Iterator[None]:
    """Take the step after the block. If both fail, the block's error is raised, and the step's is logged."""
    try:
        yield
    except (CardsyncError, RetryLater):
        try:
            step()
        except (CardsyncError, RetryLater) as error:
            log.error("%s", error)
        raise
    step()
