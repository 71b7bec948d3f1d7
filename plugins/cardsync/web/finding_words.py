"""Each kind of finding in a shop manager's words."""

import re
from dataclasses import dataclass

from cardsync.ledger.stores.findings import Kind


@dataclass(frozen=True)
class Words:
    label: str
    summary: str
    """What some of them come to. `#` is their number, and `[a|b]` has the singular and the plural."""
    advice: str

    def of(self, count: int) -> str:
        inflected = re.sub(r"\[(.*?)\|(.*?)\]", r"\1" if count == 1 else r"\2", self.summary)
        return inflected.replace("#", f"{count:,}")


_COMPARE = "Compare the two, and correct the one that is wrong."

WORDS: dict[str, Words] = {
    Kind.OVERSOLD: Words(
        "Oversold",
        "# [sale|sales] of more than was in stock",
        "Look for the card on the shelf. If it isn't there, refund or cancel the order.",
    ),
    Kind.MAYBE_OVERSOLD: Words(
        "Maybe oversold",
        "# sold [card|cards] may have sold in the shop too",
        "Mark the till files that were imported, and cardsync can tell.",
    ),
    Kind.UNKNOWN_SKU: Words(
        "Not in the inventory",
        "# [sale is of a card that isn't|sales are of cards that aren't] in the inventory",
        "Check that you have the card, and take it off the till by hand.",
    ),
    Kind.UNMATCHED_SALE: Words(
        "Sale not matched",
        "# [sale|sales] could not be tied to a card of the inventory",
        "Find the card, since it may still be on sale elsewhere.",
    ),
    Kind.PRICE_MISMATCH: Words(
        "Sold at another price",
        "# [card|cards] sold at another price than was listed",
        "See whether someone changed the price at the marketplace.",
    ),
    Kind.UNSHIPPED: Words(
        "Late to ship", "# [order is|orders are] late to ship", "The buyer has paid, and is waiting."
    ),
    Kind.NOT_BOOKED: Words(
        "Not in the till",
        "# [sale has|sales have] still not reached the till",
        "Check the till's count of the card, and book the sale if it is missing.",
    ),
    Kind.NOT_IMPORTED: Words(
        "File not imported", "# till [file has|files have] waited for days", "Import each, and mark it as imported."
    ),
    Kind.ALREADY_OPEN: Words(
        "From before cardsync",
        "# [order|orders] from before cardsync: is [it|each] in the till?",
        "Until you say, the cards are kept off the listings and out of the till files.",
    ),
    Kind.RESERVE_REFUSED: Words(
        "Not reserved in Shopify",
        "Shopify's reserved count needs a look",
        "A sold card could not be reserved there, or one is left reserved.",
    ),
    Kind.RESERVED_LATE: Words(
        "Reserved late in Shopify",
        "# sold [card|cards] that a stock count may have put back on sale",
        "Shopify's count rose before the card was reserved, so it may be too high.",
    ),
    Kind.PRODUCT_REMADE: Words(
        "Made again in Shopify",
        "# sold [card|cards] to count again in Shopify",
        "The product was deleted and made again, so its count may be too low.",
    ),
    Kind.NEVER_IN_STOCK: Words(
        "Sold, but never in stock",
        "# missing [card|cards] to count again in the till",
        "The till has the sale all the same, so its count may be too low.",
    ),
    Kind.RESTOCK_UNDECIDED: Words(
        "Back on the shelf?",
        "# refunded or cancelled [order|orders]: are the cards back on the shelf?",
        "They stay out of stock until you say.",
    ),
    Kind.UNKNOWN_STATUS: Words(
        "Unknown status",
        "Orders have # [status|statuses] that cardsync doesn't know",
        "Their cards are kept off the listings. Look at those orders at the marketplace.",
    ),
    Kind.SKU_CHANGED: Words(
        "SKU changed",
        "# sold [card has|cards have] a new SKU in the inventory",
        "Book the sale in the till under the new SKU, and then release it.",
    ),
    Kind.PRICE_DROP: Words(
        "Steep price drop",
        "# steep price [drop waits|drops wait] for approval",
        "The old price stays until you approve the new one, or correct it in the inventory.",
    ),
    Kind.PRICE_FILE: Words(
        "Price file",
        "# price [file needs|files need] a look",
        "An exchange rate has grown old, or an override's SKU is not quite its card's.",
    ),
    Kind.WRITE_REJECTED: Words(
        "Listing refused",
        "# [listing was|listings were] refused by a marketplace",
        "See its reason, and correct the card in the inventory.",
    ),
    Kind.MALFORMED_LISTING: Words(
        "Unreadable listing", "# [listing|listings] at a marketplace could not be read", "Look at the listing there."
    ),
    Kind.LEFT_ALONE: Words(
        "Listed by hand",
        "Some listings belong to no card of the inventory",
        "cardsync doesn't take them off when they sell elsewhere.",
    ),
    Kind.STALE_EXPORT: Words(
        "Export unchanged",
        "The inventory's export has stopped changing",
        "Cards that sold in the shop may still be listed. Check that the export still runs.",
    ),
    Kind.RETIRED_API: Words(
        "Upgrade due", "cardsync needs an upgrade for Shopify", "Shopify has retired the version that it asks for."
    ),
    Kind.MISSING_SCOPE: Words(
        "Shopify app lacks a scope",
        "cardsync can't see which Shopify variants are unpublished",
        "Give the app the scope read_publications, or dismiss this if you never unpublish a single variant.",
    ),
    Kind.NOT_PRUNED: Words(
        "Old files are kept",
        "cardsync can't delete its old files",
        "The storage will fill up, and then no sold card comes off. Check that cardsync may delete there.",
    ),
    Kind.REMOVED_ACCOUNT: Words(
        "Account removed",
        "# [account was|accounts were] taken out of the configuration, or left with no inventory, "
        "with cards on sale or held",
        "Put it back and close it first, or dismiss this.",
    ),
    Kind.MASS_CHANGE: Words(
        "Stock changed suddenly",
        "The stock in Shopify changed suddenly",
        "The listings follow it, so check that the change was meant.",
    ),
    Kind.FOREIGN_REFUND: Words(
        "Refunded elsewhere", "# [order was|orders were] refunded outside cardsync", "Check that the refund was meant."
    ),
    Kind.COMMAND_NOT_SHOWN: Words(
        "Sent but not shown",
        "# [command was|commands were] sent, but the order doesn't show it",
        "Look at the order at the vendor.",
    ),
    Kind.MALFORMED_ORDER: Words(
        "Unreadable order",
        "# [line|lines] of orders could not be read",
        "Look at the order at the vendor. Until then its cards' listings can't rise.",
    ),
    Kind.MISSING_IN_STORE: Words(
        "Not in your records", "# [order is|orders are] missing from the shop's records", "Book what is missing."
    ),
    Kind.MISSING_AT_VENDOR: Words(
        "Not at the vendor", "# [order|orders] in the shop's records [is|are] unknown to the vendor", _COMPARE
    ),
    Kind.AMOUNT_DIFFERS: Words(
        "Amount differs", "# [order has|orders have] another amount in the shop's records", _COMPARE
    ),
    Kind.STATUS_DIFFERS: Words(
        "Status differs", "# [order has|orders have] another status in the shop's records", _COMPARE
    ),
    Kind.UNREADABLE_RECORD: Words(
        "Unreadable record", "# [row|rows] of the shop's records could not be read", "Correct the records."
    ),
}


def words_for(kind: str) -> Words:
    """An upgraded ledger may still have a kind that no run opens any more."""
    label = kind.replace("_", " ").capitalize()
    return WORDS.get(kind) or Words(label, f"{label}: # [finding|findings]", "")
