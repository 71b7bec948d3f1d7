"""What a check of the set-up says about one thing, on the command line or on the page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    subject: str
    good: bool
    text: str
    means_silence: bool = False
    """Runs would work, but trouble would be told to nobody."""
