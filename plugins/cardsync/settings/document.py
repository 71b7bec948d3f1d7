"""Turns the configuration file's bytes into plain values, or says why it can't."""

import codecs
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from cardsync.errors import CardsyncError

_MOST_BYTES = 2**21
_MOST_VALUES = 50_000
_DEEPEST = 40
# A long text counts as one value for each so many characters.
_CHARACTERS_PER_VALUE = 100


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise CardsyncError(
            f"The configuration file {path} can't be read ({error.strerror}). CARDSYNC_CONFIG names another."
        ) from None
    if len(content) > _MOST_BYTES:
        raise CardsyncError(f"The configuration file {path} is larger than the limit of {_MOST_BYTES // 2**20} MiB.")
    return content


def parse_yaml(content: bytes, path: Path) -> object:
    from bs4 import UnicodeDammit

    if content in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        raise CardsyncError(f"{path} is empty. `accounts` is required.")
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    # Text pasted from a web page or a chat has no-break spaces, which YAML takes for part of a word.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    try:
        _require_a_sane_size(text, path)
        return yaml.load(text, _Loader) or {}
    # A date such as 2026-13-01 raises ValueError.
    except (yaml.YAMLError, ValueError) as error:
        raise CardsyncError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None


def as_yaml(values: object) -> str:
    return yaml.dump(values, Dumper=yaml.CSafeDumper, sort_keys=False)


def _require_a_sane_size(text: str, path: Path) -> None:
    """Count the values as if each alias were written out. Ten lines of aliases can stand for billions."""
    count = 0
    size_of: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, count))
            # An alias inside its own anchor has no end.
            size_of[event.anchor] = _MOST_VALUES
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_before = unclosed.pop()
            size_of[anchor] = count - count_before
        elif isinstance(event, yaml.ScalarEvent):
            size_of[event.anchor] = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            count += size_of[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            count += size_of.get(event.anchor, 0)

        line = event.start_mark.line + 1 if event.start_mark else 1
        if count > _MOST_VALUES:
            raise CardsyncError(
                f"{path} has more than {_MOST_VALUES:,} values by line {line}, counting all that its aliases stand for."
            )
        if len(unclosed) > _DEEPEST:
            raise CardsyncError(f"{path} is nested more than {_DEEPEST} levels deep at line {line}.")


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, which YAML would settle by silently dropping the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        repeated = [key for key, count in keys.items() if count > 1]
        if repeated:
            raise yaml.MarkedYAMLError(problem=f"`{repeated[0]}` appears twice", problem_mark=node.start_mark)
        return super().construct_mapping(node, deep)
