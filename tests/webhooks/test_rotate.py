import pytest

from cardsync.errors import CardsyncError
from cardsync.webhooks.rotate import close_overlap, rotate
from cardsync_sandbox import Fault


def trade(mats):
    mats.vendor.sell({"MAT-01": 1}, "web")
    return [row["status_code"] for row in mats.vendor.deliver_webhooks()]


def test_a_rotation_loses_no_delivery_and_leaks_no_secret(hook, mats, world, clock, caplog):
    caplog.set_level("DEBUG", "cardsync")
    mats.vendor.inject(Fault("drop_after", path="rotate", then=lambda: trade(mats)))
    with mats.job() as job:
        rotate(job, hook.vault, 24)
    assert hook.vault.load().valid_at(clock.now()) == [mats.vendor.webhooks[hook.id].secret, hook.secret]
    clock.advance(hours=25)
    assert (trade(mats), len(hook.vault.load().valid_at(clock.now()))) == ([200], 1)
    assert len(mats.table("webhook_events")) == 2
    assert "whsec" not in str(world.backup()) + caplog.text + repr(hook.vault.load())


@pytest.mark.parametrize("outage_hours", [0, 30])
def test_a_run_killed_before_it_stores_the_new_secret_loses_no_delivery(hook, mats, clock, monkeypatch, outage_hours):
    def killed(_):
        raise SystemExit

    mats.vendor.inject(Fault("pass", path="rotate", then=lambda: monkeypatch.setattr(hook.vault, "save", killed)))
    with mats.job() as job, pytest.raises(SystemExit):
        rotate(job, hook.vault, 24)
    monkeypatch.delattr(hook.vault, "save")
    clock.advance(hours=outage_hours)
    assert trade(mats) == [503 if outage_hours else 200]
    with mats.job() as job:
        with pytest.raises(CardsyncError, match="didn't finish"):
            close_overlap(job, hook.vault)
        rotate(job, hook.vault, 24)
    clock.advance(minutes=1)
    assert set(trade(mats)) == {200}
    assert len(mats.table("webhook_events")) == 2


@pytest.mark.parametrize("grace_hours", [0, 24])
def test_the_overlap_can_be_closed_early(hook, mats, clock, grace_hours):
    with mats.job() as job:
        rotate(job, hook.vault, grace_hours)
        if grace_hours:
            close_overlap(job, hook.vault)
    assert hook.secret not in hook.vault.stored
    assert mats.vendor.webhooks[hook.id].signatures(b"", clock.now())["X-PS-Signature-V2"].count("v1=") == 1
    assert trade(mats) == [200]


def test_nothing_is_rotated_where_the_new_secret_could_not_be_saved(hook, mats):
    hook.vault.save = lambda keyring: None
    with mats.job() as job, pytest.raises(CardsyncError, match="can't be saved"):
        rotate(job, hook.vault, 24)
    assert mats.posts() == []
