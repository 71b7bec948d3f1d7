"""What the six judges share: what they see of a listing, and how they record a fault."""

from dataclasses import dataclass

from tests.model.life.books import Card
from tests.model.life.markets import Offer
from tests.model.life.timeline import in_words
from tests.model.life.troubles import Kind

WRITE = "write"


@dataclass(frozen=True)
class Sighting:
    """One card at one marketplace, just after something happened to it."""

    account: str
    card: Card
    cause: str
    """WRITE if cardsync has just written the listing. Otherwise, where the change came from."""
    before: Offer
    offer: Offer
    most: int
    least: int
    wanted_cents: int | None


@dataclass(frozen=True)
class Fault:
    judge: str
    shop: str
    seed: int
    at: float
    account: str | None
    sku: str | None
    kind: str
    detail: str
    story: tuple

    def __str__(self):
        where = " ".join(filter(None, [self.account, self.sku]))
        head = f"{self.judge}, {self.shop}, seed {self.seed}, {in_words(self.at)}, {where}: {self.kind}."
        return "\n".join([f"{head} {self.detail}", *(f"    {in_words(at)}  {text}" for at, text in self.story)])


class Judge:
    def __init__(self, life):
        self.life = life
        self.troubles = life.troubles
        self.faults = []

    @property
    def name(self):
        return type(self).__name__

    @property
    def now(self):
        return self.life.timeline.seconds

    @property
    def is_met(self):
        return not self.faults

    @property
    def is_waiting(self):
        """Whether something is wrong that cardsync still has time to put right."""
        return False

    def see(self, sighting):
        """A listing, or what is true of its card, may have changed."""

    def review(self):
        """In a watched shop: the watcher has just been awake for long enough to do whatever was due."""

    def after_run(self, run):
        """A DAG's run has ended."""

    def fault(self, kind, detail, account=None, card=None):
        life = self.life
        story = list(life.news)[-6:]
        if card:
            story += card.story
        troubles = {f"{each.kind} {each.vendor or ''} {each.detail}".strip() for each in self.troubles.current(*Kind)}
        at_work = [process.name for process in life.scheduler.workers]
        detail += f" Now: {', '.join([*sorted(troubles), *at_work]) or 'nothing is running'}."
        sku = "+".join(card.skus) if card else None
        story = tuple(sorted(story, key=lambda entry: entry[0]))
        self.faults.append(Fault(self.name, life.shop.name, life.seed, self.now, account, sku, kind, detail, story))
