import pytest

from cardsync.accounts.verdict import Verdict
from cardsync.alerts.runs import record_dry_run
from cardsync.ledger.stores.runs import RunStatus
from cardsync_sandbox import Fault
from tests.support.world import cards
from tests.web.visit import FROM_THE_PAGE, ROOT, synced, visitor, words

pytestmark = pytest.mark.services

STEPS = "/accounts/shop/going-live"
DAGS = {"shop_sync_listings", "shop_reconcile_orders", "shop_send_commands", "shop_preview", "cardsync_maintenance"}


@pytest.fixture
def new(visit, shop):
    shop.settings["listings"] = {"trial": 2}
    visit.of(shop).scheduler.paused.update(DAGS)
    return shop


def next_step(view):
    current = view.soup.select_one("[aria-current=step] h3")
    return current and words(current)


def previewed(shop, ending=RunStatus.IDLE):
    shop.clock.advance(minutes=1)
    run = (shop.world.ledger, "shop", "preview", shop.clock.now().isoformat())
    record_dry_run(*run, ending, "What it found.", shop.clock.now(), task_id="report")


def run_the_sync(visit, shop, stock):
    """Do as Airflow would with the run that the page has queued."""
    [run] = [run for run in visit.scheduler.recent(["shop_sync_listings"]) if run.is_under_way]
    shop.clock.advance(minutes=1)
    synced(shop, stock, **visit.scheduler.confs[run.dag_id, run.run_id])
    visit.scheduler.put(run.dag_id, run.run_id, "success")
    return visit.get(STEPS)


def tried(visit, shop, stock):
    previewed(shop)
    visit.submit(visit.get(STEPS), "Start the trial")
    return run_the_sync(visit, shop, stock)


def post(visit, step, **fields):
    return visit.client.post(f"{ROOT}{STEPS}/{step}", data=fields, headers=FROM_THE_PAGE).status_code


def test_the_page_leads_from_the_check_to_every_listing_with_no_edit(visit, new):
    view = visit.follow(visit.get("/"), "Finish going live")
    assert next_step(view) == "Check"
    view = visit.submit(view, "Check")
    assert next_step(view) == "Preview"
    visit.submit(view, "Preview")
    assert visit.scheduler.paused == DAGS - {"shop_preview"}

    view = tried(visit, new, cards(5))
    assert len(new.listed) == 2
    assert "no write has been tried" not in view.text
    assert next_step(view) == "Everything"
    assert visit.get("/").concerns == ["Finish going live"]
    new.clock.advance(minutes=1)
    synced(new, cards(5), full_resync=True)
    assert "2 added" in visit.get(STEPS).text

    waiting = visit.submit(view, "Sync everything")
    assert next_step(waiting) == "Everything"
    visit.submit(view, "Sync everything")
    view = run_the_sync(visit, new, cards(5))
    assert len(new.listed) == 5
    assert view.said.startswith("shop is live.")
    assert visit.scheduler.paused == set()
    assert visit.get("/").concerns == []


def test_a_failed_check_or_preview_stays_the_next_step(visit, new):
    visit.verdicts = [Verdict("ledger", True, "there"), Verdict("shop store", False, "The <key> was refused.")]
    view = visit.submit(visit.get(STEPS), "Check")
    assert view.said == "shop store The <key> was refused."
    assert next_step(view) == "Check"
    previewed(new, RunStatus.FAILED)
    assert next_step(visit.get(STEPS)) == "Preview"
    assert post(visit, "trial") == 409
    assert post(visit, "everything") == 409
    assert visit.scheduler.paused == DAGS


def test_a_quiet_night_does_not_pass_a_trial_that_came_back_different(visit, new):
    new.vendor.inject(Fault("pass", path="/bulk", then=lambda: new.vendor.listings["C00000"].update(name=None)))
    tried(visit, new, cards(5))
    new.clock.advance(hours=1)
    synced(new, cards(5))
    view = visit.get(STEPS)
    assert "came back different" in view.text
    assert post(visit, "everything") == 409
    visit.submit(view, "Start the trial")
    assert next_step(run_the_sync(visit, new, cards(5))) == "Everything"


def test_orders_from_before_come_after_the_trial(visit, new):
    new.vendor.sell({"C00004": 1}, force=True)
    view = tried(visit, new, cards(5))
    assert next_step(view) == "Open orders"
    assert "Release" in visit.follow(view, "Settle the open orders").buttons


def test_a_first_full_sync_that_the_guard_stops_can_be_allowed(visit, new):
    for sku in cards(60):
        new.vendor.list_by_hand(sku, price_cents=50_000)
    new.settings["guard"] = {"listings": 2}
    view = tried(visit, new, cards(60))
    assert post(visit, "everything", allow_mass_change="true") == 409
    visit.submit(view, "Sync everything")
    view = run_the_sync(visit, new, cards(60))
    assert next_step(view) == "Everything"
    visit.submit(view, "Allow the mass change")
    assert next_step(run_the_sync(visit, new, cards(60))) is None


def test_another_number_starts_another_trial(visit, new):
    visit.submit(tried(visit, new, cards(5)), "Sync everything")
    run_the_sync(visit, new, cards(5))
    new.settings["listings"] = {"trial": 3}
    synced(new, cards(9))
    assert len(new.listed) == 5


def test_each_step_takes_the_right_to_start_its_dag(visit, new):
    tried(visit, new, cards(5))
    visit.visitor = visitor(triggers=lambda dag_id: False)
    assert visit.get(STEPS).buttons == []
    assert {post(visit, step) for step in ("preview", "trial", "everything")} == {403}


def test_the_trial_stays_ended_through_a_restore(visit, new, world):
    view = tried(visit, new, cards(5))
    backup = world.backup()
    visit.submit(view, "Sync everything")
    world.restore(backup)
    new.night(cards(6))
    assert len(new.listed) == 6


def test_a_trial_that_had_nothing_to_write_says_so(visit, new):
    new.settings["selection"] = {"buffer": 5}
    assert "no write has been tried" in tried(visit, new, cards(5)).text
