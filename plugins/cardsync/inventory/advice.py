"""Refusals of a file's columns, each with the settings that would make the file readable."""

import json
import re

from cardsync.errors import CardsyncError
from cardsync.tabular.table import key

_MEANINGS = {"sku": "unique id", "price": "selling price of one unit", "quantity": "number in stock"}
_LIKELY = {
    "sku": r"sku|id$|code|ref|itemn(o|umber)",
    "price": r"pri[cx]|preis|cost|value$|market|^low|^mid|retail",
    "quantity": r"q(uanti)?t|count$|stock|available|onhand|amount|inventory$|units|copies|anzahl|menge|bestand",
}
# Mapping one of these would give a wrong result, so none is ever suggested.
_MISLEADING = {
    # These name a set, a printing or a card, which several rows may share.
    "sku": r"option|^(set|edition|expansion|extension)|hscode|scryfall|product|manabox|cardmarket|^tcg(player)?id$"
    r"|printing|^card(id|code)|oracle|multiverse|mtgo|mtgjson|uuid|lang|currency|paid|mid$|void|valid",
    "price": r"option|total|currency|compare|date|change|source|percent|shipping|^(stock|inventory|line|ext|sum)"
    # These are the price of several cards, or may count cents.
    r"|playset|x\d|\dx|100|(price|cost|value)(per|for)(?!card|unit|item|copy|piece|each)|(price|preis)(in)?(cts?|c|p)$",
    "quantity": r"add|new|sold|trade|reserve|committed|unavailable|incoming|alert|low|discount|price|wish|want|order"
    r"|value|cost|paid|account|^m(in|ax)|status|date",
}
# A shop's own word for its id. A bare `ID` may as well be a collection app's number for the printing.
_OWN_ID = r"sku|^ref(erence)?$|^(item|stock|article|inventory|listing|system)(code|ref|id|no|number)"
# Beside one of these, `Price` is the market's or the maker's, as in Deckbox's export.
_OWN_PRICES = {"myprice", "ourprice", "yourprice"}
# Beside one of these, `Price` is or may be the total of the line, as in the TCGplayer app's export.
_UNIT_PRICES = {"priceeach", "unitprice", "priceperunit", "pricepercard", "prixunitaire", "simplename"}
# What the shop paid is suggested only where the file has no other price.
_COSTS = r"purchase|bought|cost|paid|acquired|buy|achat"
_LIST_BOTH = "list both files under `sources`, or give both to `cardsync read`."


def doubt_about_price(header: list[str]) -> str:
    """Why a column that is called just `Price` may not be the selling price of one unit, or else a blank."""
    if not _UNIT_PRICES.isdisjoint(map(key, header)):
        return "may be the total of a line"
    if not _OWN_PRICES.isdisjoint(map(key, header)):
        return "may be a market price, and not the shop's own"
    return ""


def own_ids(header: list[str]) -> list[str]:
    """The headers that seem to hold the shop's own SKUs."""
    return [name for name in likely("sku", header) if re.search(_OWN_ID, key(name))]


def likely(role: str, header: list[str]) -> list[str]:
    """The headers that could hold this role."""
    names = [name for name in header if re.search(_LIKELY[role], key(name))]
    names = [name for name in names if not re.search(_MISLEADING[role], key(name))]
    surest = [name for name in names if key(name) in _UNIT_PRICES | _OWN_PRICES]
    not_costs = [name for name in names if role != "price" or not re.search(_COSTS, key(name))]
    return surest or not_costs or names


def missing_columns(
    roles: list[str], header: list[str], companion: str, name: str | None, *, alone: bool
) -> CardsyncError:
    """The refusal of a file that lacks these roles. `name` is the header of the card's name, if ids could be built."""
    problem = "no column is known to hold the " + " or the ".join(_MEANINGS[role] for role in roles)
    absent = [role for role in roles if role != "sku" and not likely(role, header)]
    if absent and companion:
        return CardsyncError(f"{problem}. That is in {companion}: {_LIST_BOTH}")
    if roles != ["sku"]:
        problem += " (purchase prices, market prices, line totals and quantities to add don't count)"
    notes = []
    if absent:
        notes.append(f"If the {' and '.join(absent)} must come from another file, {_LIST_BOTH}")
    if name and roles == ["sku"]:
        notes.append(f"If it has none, map `name: {listed([name])}` to have ids built from each printing.")
    if not alone:
        notes += [f"If another source gives the {role}, write `{role}: null` there." for role in roles if role != "sku"]
    return refusal(problem, roles, header, notes, builds_ids=bool(name))


def refusal(
    problem: str, roles: list[str], header: list[str], notes: list[str] | None = None, *, builds_ids: bool = False
) -> CardsyncError:
    lines = [f"{problem}. If it has the right column, name it beside the source's `path` or `sql`:", "  columns:"]
    for role in roles:
        names = own_ids(header) if role == "sku" and builds_ids else likely(role, header)
        lines.append(f"    {role}: <the {_MEANINGS[role]}>" + (f"  # perhaps {listed(names)}" if names else ""))
    lines.append("or on the command line: " + " ".join(f'--column {role}="..."' for role in roles))
    return CardsyncError("\n".join([*lines, *(notes or []), f"Its columns are {listed(header)}."]))


def listed(names: list[str]) -> str:
    shown = ", ".join(json.dumps(name.strip()[:60], ensure_ascii=False) for name in names[:30])
    return shown + (f" and {len(names) - 30} more" if len(names) > 30 else "")
