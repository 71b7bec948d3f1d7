"""Close calls that could pay twice."""

import pytest

from cardsync_sandbox import Fault
from tests.model.close_calls.mishaps import always, lose_files

pytestmark = pytest.mark.services


def test_a_refund_goes_unanswered_and_its_resend_is_refused(payments):
    with payments(quirks=["shop.quirks.replay_refusal"]) as story:
        story.add_a_command(story.shop, "refund")
        story.send(story.shop, faults=[Fault("drop_after", "POST")])
        story.a_person_reissues_what_failed(story.shop)
        story.send(story.shop)


def test_a_paid_refund_is_settled_as_not_done(payments):
    with payments() as story:
        story.add_a_command(story.shop, "refund")
        story.send(story.shop, faults=always("drop_after", "/refunds"))
        story.a_person_settles_as_not_done_and_reissues()


def test_the_ledger_is_restored_after_a_refund_and_its_reissue(payments):
    with payments() as story:
        backup = story.world.backup()
        story.add_a_command(story.shop, "refund")
        story.send(story.shop, faults=[Fault("status", path="/refunds", status=422)])
        story.a_person_reissues_what_failed(story.shop)
        story.send(story.shop)
        story.world.restore(backup)
        story.send(story.shop)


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


def test_the_row_of_a_paid_refund_is_edited(payments):
    with payments() as story:
        story.add_a_command(story.shop, "refund")
        story.send(story.shop)
        story.rows["shop"][0]["reason"] = "The card was bent."
        story.send(story.shop)
        story.a_person_reissues_what_failed(story.shop)
        story.send(story.shop)
