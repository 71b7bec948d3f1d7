"""How an account's requests share its vendor's pace, which is a number of requests in a minute."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Share:
    """A request waits while the last minute, or the last half of one, has had this part of the pace."""

    in_a_minute: float
    in_half_a_minute: float


WHOLE_PACE = Share(in_a_minute=1, in_half_a_minute=1)
# At a marketplace, the other half is kept for finding sold cards and taking them off.
EVERYDAY = Share(in_a_minute=0.5, in_half_a_minute=0.5)
# A rush at the counter could spend the whole pace in seconds, and the next sale would wait for the rest of the minute.
# With a little kept back, the sales that have piled up get a turn together within half a minute.
FOR_SALES = Share(in_a_minute=1, in_half_a_minute=0.85)
