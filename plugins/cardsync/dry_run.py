"""`CARDSYNC_DRY_RUN`, for a staging environment that has production's settings and connections."""

import os

VARIABLE = "CARDSYNC_DRY_RUN"
_OFF = ("", "false", "0", "no", "off")


def is_forced() -> bool:
    """Whether every run here is a dry run. A misspelt `true` counts, since what it would send can't be taken back."""
    return os.environ.get(VARIABLE, "").strip().lower() not in _OFF
