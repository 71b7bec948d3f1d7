"""How large a source may be. Each limit is checked before much memory is taken."""

from cardsync.errors import CardsyncError

MIB = 2**20
MOST_ROWS = 10_000_000
MOST_COLUMNS = 1_000
MOST_BYTES = 2048 * MIB
MOST_JSON_BYTES = 32 * MIB
LONGEST_ROW = MIB
LONGEST_CARD_TEXT = 1_000
"""In characters, for a SKU, a name or another trait of a card."""
MOST_RAGGED_ROWS = 100_000

# Real exports shrink 5 to 30 times. A small file may do better by chance, and can do no harm.
MOST_EXPANSION = 100
HARMLESS_BYTES = 4 * MIB


def check_size(size: int, most: int = MOST_BYTES) -> None:
    if size > most:
        raise CardsyncError(f"it is larger than the limit of {most // MIB:,} MiB")


def check_unpacked(size: int, packed: int, harmless: int = HARMLESS_BYTES) -> None:
    check_size(size)
    if size > max(harmless, packed * MOST_EXPANSION):
        raise CardsyncError(f"it unpacks to more than the limit of {MOST_EXPANSION} times its size")


def check_shape(rows: int = 0, columns: int = 0) -> None:
    if rows > MOST_ROWS:
        raise CardsyncError(f"it has more than the limit of {MOST_ROWS:,} rows")
    if columns > MOST_COLUMNS:
        raise CardsyncError(f"it has more than the limit of {MOST_COLUMNS:,} columns")


def check_ragged(rows: int, first_line: int) -> None:
    if rows > MOST_RAGGED_ROWS:
        raise CardsyncError(f"over {MOST_RAGGED_ROWS:,} rows don't fit the header, from line {first_line} on")
