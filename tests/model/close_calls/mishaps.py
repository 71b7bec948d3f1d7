"""Things that go wrong in several of the stories."""

from cardsync_sandbox import Fault

LATE_ORDERS = ["shop.quirks.order_delay_seconds", "pool.order_delay_seconds"]


def always(kind, path, **fault):
    return [Fault(kind, path=path, times=None, **fault)]


def lose_files(story, kind):
    for path in list(story.world.files.root.rglob(f"journal/{kind}*.json")):
        path.unlink()
