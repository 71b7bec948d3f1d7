"""Close calls that could pay twice."""

import pytest

from tests.model.close_calls.mishaps import lose_files

pytestmark = pytest.mark.services


@pytest.mark.parametrize("name", ["shop", "mats"])
def test_a_restore_a_day_later_also_loses_the_notes_of_sends(payments, name):
    with payments() as story:
        seller, backup = story.world.sellers[name], story.world.backup()
        story.add_a_command(seller, {"shop": "refund", "mats": "place_order"}[name])
        story.send(seller)
        story.the_clock_jumps(hours=25)
        story.world.restore(backup)
        lose_files(story, "command_sent")
        story.send(seller)


def test_a_spreadsheet_rewrites_the_id_of_a_paid_refund(payments):
    with payments() as story:
        story.add_a_command(story.shop, "refund")
        [row] = story.rows["shop"]
        row["id"] = "00417"
        story.send(story.shop)
        story.run(story.shop, "send", row | {"id": "417"})
