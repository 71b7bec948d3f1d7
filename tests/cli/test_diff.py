import json

import pytest
from typer.testing import CliRunner

from cardsync.cli.main import app

HEADER = "sku,name,price,quantity\n"
OLD = HEADER + "same,Opt,1,1\ndearer,[red]Bolt,1,1\nsold,Opt,1,1\ngone,Opt,1,1\nbad,Opt,1,1\nback,Opt,1,0\n"
NEW = HEADER + "back,Opt,1,2\nbad,Opt,oops,1\nsold,Opt,1,0\ndearer,[red]Bolt,1.5,1\nsame,Opt,1.00,1\n"


@pytest.fixture
def diff(tmp_path):
    def diff(old, new, *options):
        for name, content in ("old.csv", old), ("new.csv", new):
            (tmp_path / name).write_text(content)
        files = [str(tmp_path / "old.csv"), str(tmp_path / "new.csv")]
        return CliRunner().invoke(app, ["diff", *files, *options], catch_exceptions=False)

    return diff


def test_a_sold_out_card_is_removed_but_an_unreadable_row_is_not(diff):
    counts = json.loads(diff(OLD, NEW, "--json").stdout)
    assert counts == {"added": 1, "changed": 1, "removed": 2, "unchanged": 1, "rejected": 1}


def test_the_table_shows_what_moved_and_says_what_it_leaves_out(diff):
    lines = [" ".join(line.split()) for line in diff(OLD, NEW, "--limit", "1").stdout.splitlines()]
    assert lines[1:] == [
        "added back Opt 1.00 2",
        "changed dearer [red]Bolt 1.00 -> 1.50 1",
        "removed gone Opt 1.00 1 -> 0",
        "",
        "1 more not shown; raise --limit to see them.",
        "1 added, 1 changed, 2 removed, 1 unchanged, 1 rejected",
    ]


def test_exports_in_two_currencies_are_not_compared(diff):
    result = diff(HEADER + "A,Opt,1 EUR,1\n", HEADER + "A,Opt,1 USD,1\n")
    assert (result.exit_code, result.stderr) == (1, "old.csv is in EUR, but new.csv is in USD\n")
