"""Opens a file as a table. Its first bytes decide what kind it is, since its extension may be wrong."""

import gzip
import re
import zipfile
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from cardsync.errors import CardsyncError
from cardsync.tabular import limits
from cardsync.tabular.delimited import delimited_table, find_header
from cardsync.tabular.lines import count_line_ends
from cardsync.tabular.table import Table
from cardsync.tabular.text import TEXT
from cardsync.tabular.typed import json_table, parquet_table
from cardsync.tabular.workbook import workbook_table

_READ_AT_ONCE = 200 * limits.MIB
_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# Accents, quotation marks and words of other scripts in UTF-8, which no Windows-1252 text has by chance.
_UTF8_TEXT = re.compile(
    rb"[\xc2\xc3\xc5][\x80-\xbf]|\xe2[\x80-\x98][\x80-\xbf]|(?:[\xc4-\xd7][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){2}"
)


@contextmanager
def file_table(path: Path, sheet: str | None, known: Collection[str], *, exact: bool) -> Iterator[Table]:
    try:
        yield _table(path, sheet, known, exact)
    except (EOFError, OSError, UnicodeError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise CardsyncError(f"it is damaged, cut short or can't be opened ({error}); export it again") from None


def _table(path: Path, sheet: str | None, known: Collection[str], exact: bool) -> Table:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == _PARQUET:
        return parquet_table(path)
    if magic == _OLD_EXCEL or (magic == _ZIP and _is_workbook(path)):
        return workbook_table(path, sheet, known)
    is_json = path.name.lower().removesuffix(".gz").endswith(".json")
    data = _utf8(_contents(path, magic, is_json))
    return json_table(data) if is_json else delimited_table(data, find_header(data, known), exact=exact)


def _contents(path: Path, magic: bytes, is_json: bool) -> bytes:
    on_disk = path.stat().st_size
    is_packed = magic == _ZIP or magic.startswith(_GZIP)
    with _unpacked(path, magic) as file:
        # A file that may be far past its limit is measured before it is kept, which takes a second read.
        if is_packed or is_json or on_disk > _READ_AT_ONCE:
            size = _measure(iter(lambda: file.read(limits.MIB), b""), on_disk, is_json)
            file.seek(0)
            return file.read(size)
        data = file.read(on_disk)
    _measure((data[start : start + limits.MIB] for start in range(0, len(data), limits.MIB)), on_disk, is_json)
    return data


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.startswith(("xl/", "META-INF/")) for name in archive.namelist())


def _unpacked(path: Path, magic: bytes) -> IO[bytes] | gzip.GzipFile:
    if magic != _ZIP:
        return gzip.open(path) if magic.startswith(_GZIP) else path.open("rb")
    with zipfile.ZipFile(path) as archive:
        # A Mac adds hidden files of its own to an archive.
        names = [name for name in archive.namelist() if not name.endswith("/") and not Path(name).name.startswith(".")]
        if len(names) != 1 or not names[0].lower().endswith((".csv", ".tsv", ".txt")):
            raise CardsyncError(
                f"it is a zip archive of {', '.join(map(repr, names[:5])) or 'nothing'}, not of one CSV file; "
                "unzip it and, if the files are parts of one export, list each under `sources`"
            )
        try:
            return archive.open(names[0])
        except RuntimeError:
            raise CardsyncError("it is a zip archive with a password or an unusual compression; unzip it") from None


def _measure(blocks: Iterator[bytes], on_disk: int, is_json: bool) -> int:
    """The unpacked size. It keeps no block, so a file past a limit is refused before it takes up memory."""
    size = lines = 0
    for block in blocks:
        ends = count_line_ends(block)
        size = size + len(block)
        lines = lines + ends
        limits.check_size(size, limits.MOST_JSON_BYTES if is_json else limits.MOST_BYTES)
        limits.check_unpacked(size, on_disk)
        limits.check_shape(rows=lines - 1)
        if len(block) == limits.LONGEST_ROW and not ends and not is_json:
            raise CardsyncError(f"line {lines + 1} is longer than the limit of 1 MiB")
    return size


def _utf8(data: bytes) -> bytes:
    if data in (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE):
        raise CardsyncError("it is empty")
    if _is_utf8(data):
        return data.removeprefix(BOM_UTF8)
    if not data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and _UTF8_TEXT.search(data):
        stray = len(data.decode(errors="replace").partition("\ufffd")[0].encode())
        raise CardsyncError(
            f"line {count_line_ends(data[:stray]) + 1} has a character that is not UTF-8, as other text in the file "
            "is, so names would be garbled; type that character again, or export the file again"
        )
    from bs4.dammit import UnicodeDammit

    return (UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or "").encode()


def _is_utf8(data: bytes) -> bool:
    """Arrow checks the bytes where they are, while Python would decode them into a copy."""
    as_one_cell = [None, pa.py_buffer(np.array([0, len(data)], np.int64)), pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(TEXT, 1, as_one_cell).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
