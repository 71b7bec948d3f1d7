"""What a check of the set-up says about one thing, on the command line or on the page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    subject: str
    good: bool
    text: str
    warning: str = ""
    """Runs would work, but this would be so all the same."""
