"""Texts as searches compare them: in lower case, without accents or apostrophes."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

# Unicode doesn't take these apart, and a keyboard doesn't have them.
_LIGATURES = {"æ": "ae", "œ": "oe", "ß": "ss", "ø": "o"}


def searchable(texts: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pc.replace_substring(pc.ascii_lower(texts), "'", "")
    plain = pc.utf8_lower(pc.utf8_normalize(texts, "NFKD"))
    plain = pc.replace_substring_regex(plain, r"[\x{0300}-\x{036f}'\x{2019}]", "")
    return reduce(lambda so_far, pair: pc.replace_substring(so_far, *pair), _LIGATURES.items(), plain)
