"""What is true of the shop's cards and orders. The simulation keeps these itself, and cardsync never sees them."""

from collections import Counter, deque
from dataclasses import dataclass, field
from math import inf

ACCOUNTS = ("snapcaster", "manapool")


@dataclass(eq=False)
class Card:
    number: int
    game: str
    """"mtg", "pokemon" or "sealed". Mana Pool sells only the first."""
    cents: int
    owned: int = 0
    """The copies that the shop would have if it had sold none online."""
    skus: list = field(default_factory=list)
    """Its rows in the till. Two rows of one card share a product at Mana Pool."""
    former_skus: list = field(default_factory=list)
    is_active: bool = True
    override_cents: int | None = None
    meant_cents: int | None = None
    """The right price, while `cents` is a typo."""
    garbled: str | None = None
    """The cell of its last row that can't be read: "price" or "quantity"."""
    orders: list = field(default_factory=list)
    touched_at: float = -inf
    remade_at: float = -inf
    fell_at: float = -inf
    """When a copy last left the shelf other than for an online order."""
    rose_at: float = -inf
    rose_by: int = 0
    story: deque = field(default_factory=lambda: deque(maxlen=14))

    @property
    def name(self):
        return f"Wyrm of Vale {self.number}"

    @property
    def tcgplayer_sku(self):
        return 500_000 + self.number

    @property
    def sold(self):
        return sum(order.units[self] for order in self.orders)

    @property
    def surely_free(self):
        """Without the cards of a refunded order, of which cardsync can't know yet whether they are back."""
        kept = sum((order.most_units if order.may_keep_its_cards else order.units)[self] for order in self.orders)
        return self.owned - kept

    @property
    def free(self):
        """The copies on the shelf that no buyer is waiting for. It is negative for a card that was oversold."""
        return self.owned - self.sold


@dataclass(eq=False)
class Order:
    account: str
    id: str
    label: str
    """What the marketplace shows its sellers."""
    placed_at: float
    changed_at: float
    units: Counter
    """By card, as the order stands. A cancelled one has none."""
    most_units: Counter
    """The most that it has ever had of each card."""
    state: str = "open"
    awaits_answer: bool = False
    """It was cancelled in such a way that only a person can say whether its cards are on the shelf."""
    answered_at: float = -inf
    sent_to_till: Counter = field(default_factory=Counter)
    """The units that write-backs or till files have taken for it."""
    void_rows: Counter = field(default_factory=Counter)
    """The units that never existed, and whose row in a till file is still to come. TCGplayer's file leaves it out."""
    never_existed: Counter = field(default_factory=Counter)
    """The oversold units that were refunded as missing, in a Shopify shop."""
    met_a_remake: bool = False
    """One of its products was made again before the order was known to be over."""
    left_unseen: Counter = field(default_factory=Counter)
    """The units that had left the shelf by then, which cardsync may not have known."""
    imported: Counter = field(default_factory=Counter)
    imported_at: float = -inf
    is_in_a_till_file: bool = False
    gone: Counter = field(default_factory=Counter)
    """Those of its units that were refunded as missing. They stay off the shelf."""
    awaits_its_refund: bool = False
    """It has a refund that names a card, and cardsync isn't known to have seen that succeed."""
    has_an_unnamed_refund: bool = False
    was_edited: bool = False
    is_packed_wrongly: bool = False
    is_reconciled: bool = False
    """A whole reconciliation has run since it last changed."""

    @property
    def to_ship(self):
        return self.units - self.gone if self.state == "open" else Counter()

    @property
    def may_keep_its_cards(self):
        """Whether cardsync can't know yet which of its cards are back in stock."""
        return self.awaits_answer or self.awaits_its_refund

    def taken_twice(self, card):
        """The units by which a remade product's count is too low, until someone counts the card."""
        return min(self._taken_without_need(card), self.left_unseen[card])

    def left_deducted(self, card):
        """The missing units that Shopify still deducts, since a copy came in before their refund reached it."""
        return min(self._taken_without_need(card) - self.taken_twice(card), self.never_existed[card])

    def _taken_without_need(self, card):
        return max(self.sent_to_till[card] - self.units[card], 0)

    def strike_void_rows(self):
        struck = self.void_rows & self.sent_to_till
        self.sent_to_till.subtract(struck)
        self.void_rows -= struck

    def ship(self, now):
        self.state = "shipped"
        self.changed_at = now
        self.is_reconciled = False


class Books:
    def __init__(self):
        self.cards = []
        self.by_sku = {}
        self.orders = {}
        self.refunds = {}
        """The cents of the refund that the shop has asked for, by Snapcaster's order id."""
        self.refund_rows = []

    def give_sku(self, card, sku):
        card.skus.append(sku)
        self.by_sku[sku] = card

    def add_order(self, account, order_id, label, units, now):
        order = Order(account, order_id, label, now, now, Counter(), Counter())
        self.orders[account, order_id] = order
        self.set_units(order, units, now)
        return order

    def set_units(self, order, units, now):
        for card in units:
            if order not in card.orders:
                card.orders.append(order)
        order.units = Counter(units)
        order.most_units |= order.units
        order.changed_at = now
        order.is_reconciled = False

    def with_state(self, state, account=None):
        """Staff leave an order alone while its refund is on its way."""
        orders = [each for each in self.orders.values() if each.state == state and account in (None, each.account)]
        return [each for each in orders if not each.awaits_its_refund]


def in_money(cents):
    return f"{cents // 100}.{cents % 100:02}"
