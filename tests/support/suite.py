"""A pytest plugin that says which tests run on Postgres too, in which order, and where their files go."""

import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest

_DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.services)]
# A long file that starts last would leave the other processes with nothing to do.
_LONGEST_FIRST = (
    "tests/web/browser/test_fab",
    "tests/model/life/",
    "tests/system/",
    "tests/web/browser/",
    "tests/dags/",
)
_MEMORY = Path("/dev/shm")
_ROOM_NEEDED = 4 * 2**30


def pytest_addoption(parser):
    parser.addoption("--all-on-postgres", action="store_true", help="Treat every test as marked `both_databases`")


def pytest_configure():
    """The ledger and the stored files wait for the disk at each write, which is a quarter of a test's time."""
    if "TMPDIR" not in os.environ and _has_room_in_memory():
        os.environ["TMPDIR"] = tempfile.tempdir = str(_MEMORY)


def _has_room_in_memory():
    if not os.access(_MEMORY, os.W_OK):
        return False
    # Some tests install programs.
    runs_programs = not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC
    return runs_programs and shutil.disk_usage(_MEMORY).free > _ROOM_NEEDED


def pytest_generate_tests(metafunc):
    is_wanted = metafunc.definition.get_closest_marker("both_databases") or metafunc.config.option.all_on_postgres
    if is_wanted and "ledger_url" in metafunc.fixturenames:
        metafunc.parametrize("ledger_url", _DATABASES, indirect=True)


def pytest_make_parametrize_id(val, argname):
    """Every process must collect the same ids, and the bytes of a packed file hold the time when it was made."""
    is_binary = isinstance(val, bytes) and b"\0" in val
    return argname if is_binary else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in _LONGEST_FIRST])


def pytest_collection_finish():
    """Spare the garbage collector the modules, which it would go through again and again."""
    gc.freeze()
