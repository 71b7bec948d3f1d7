"""Brings Shopify's `reserved` to what each order line's state implies, by one command for each difference.

No listing depends on it, so nothing that goes wrong here holds a sale up.
"""

from contextlib import suppress

from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, Reserve
from cardsync.commands.dispatch import ChangedMeanwhile
from cardsync.commands.late_reserves import review_reserve
from cardsync.commands.record import new_command
from cardsync.commands.shop import Shop, ShopAction, ShopDispatch, in_words
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.commands import OPEN, RESERVE, Command, State
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.shopify import adjust
from cardsync.shopify.adjust import Move, NoPlace
from cardsync.shopify.rules import NO_SUCH_ITEM
from cardsync.stock import reserves
from cardsync.stock.reserves import ReservedLine
from cardsync.transport.loop import Attempt
from cardsync.transport.messages import Request
from cardsync.vendors.client import Client

_NOT_RESERVED = Finding(
    Kind.RESERVE_REFUSED,
    "Shopify",
    "Shopify refused to reserve a sold card, and the `reserve` command says why. Sales still come off what is "
    "available. But leave the cards of unshipped marketplace orders out of a stock count, or they go back on sale.",
)


def differs(line: ReservedLine, shop: Shop) -> bool:
    """Whether the line may need a command. It asks Shopify nothing."""
    reserve = line.reserve
    if reserve.sending or reserve.units > line.wanted or _on_a_deleted_variant(reserve, shop):
        return True
    return reserve.units < line.wanted and not reserve.refused


class Reserver:
    """Sends one account's reserves, under its lease."""

    def __init__(self, job: Job[Client], lease: Lease, shop: Shop) -> None:
        self._job = job
        self._lease = lease
        self._shop = shop
        self.shop_seems_down = False

    def settle(self, line: ReservedLine) -> Command | None:
        """Send the line's differences, until it has none or one doesn't go through. Return it if it got no answer."""
        reserve = line.reserve
        while True:
            if reserve.sending is None:
                move = self._next_move(ReservedLine(reserve, line.hold))
                if move is None:
                    return None
                reserve = self._save(replace(reserve, sending=move))
            assert reserve.sending
            dispatch = self._send(reserve)
            if dispatch.command.state in OPEN:
                return dispatch.command if dispatch.attempted else None
            is_a_release = reserve.sending.delta < 0
            if dispatch.command.state == State.SUCCEEDED and not is_a_release:
                review_reserve(self._job, self._shop, reserve)
            reserve = self._conclude(reserve, dispatch)
            # A deleted variant's reserve may go on to the new one. Any other refusal would only come again.
            if dispatch.refusal_code == NO_SUCH_ITEM and not is_a_release:
                return None

    def _next_move(self, line: ReservedLine) -> Move | None:
        reserve = line.reserve
        lost = _on_a_deleted_variant(reserve, self._shop)
        if lost:
            return replace(lost, delta=-lost.delta)
        # The card has shipped, or its order has ended.
        if reserve.units > line.wanted:
            last = reserve.held[-1]
            surplus = reserve.units - line.wanted
            return replace(last, delta=-min(last.delta, surplus))
        if reserve.units == line.wanted or reserve.refused:
            return None

        # The units are reserved where they were taken from.
        assert line.hold
        units = line.wanted - reserve.units
        variants = self._shop.variants
        taken = [move for move in self._shop.moves_of(line.hold) if variants.sku_of(move.variant_id) is not None]
        placement = adjust.put_back([*taken, *reserve.held], units)
        if placement is None and variants.has(reserve.sku):
            with suppress(NoPlace):
                placement = self._shop.place_to_reserve(line.hold, units)
        return placement.moves[0] if placement else None

    def _send(self, reserve: Reserve) -> "_Dispatch":
        job = self._job
        action = _action_of(reserve)
        with self._lease.write():
            if job.stores.commands.find(action.id) is None:
                job.stores.commands.add([new_command(job, action)])
            [command] = job.stores.commands.with_ids([action.id])
        dispatch = _Dispatch(job, self._lease, command, self._shop, reserve)
        if command.state in OPEN:
            with suppress(ChangedMeanwhile):
                dispatch.advance()
        self.shop_seems_down = dispatch.vendor_seems_down
        return dispatch

    def _conclude(self, reserve: Reserve, dispatch: "_Dispatch") -> Reserve:
        """Save the reserve as its ended command leaves it."""
        job = self._job
        command = dispatch.command
        move = reserve.sending
        assert move
        now = job.clock.now()
        unchanged = replace(reserve, sending=None)
        changed = replace(unchanged, held=tuple(adjust.net([*reserve.held, move])))
        with job.stores.stock.transaction():
            if command.state == State.SUCCEEDED:
                if move.delta > 0:
                    job.stores.findings.close([_NOT_RESERVED], now)
                return self._save(changed)

            # Nobody need reissue it. What is still wanted is sent as a new difference.
            if command.state == State.FAILED:
                job.stores.commands.save(command, command.entering(State.DISMISSED, command.detail, now))
            if command.confirmed_not_run:
                return self._save(unchanged)
            if dispatch.refusal_code == NO_SUCH_ITEM:
                # A variant that is deleted takes its reserve with it.
                return self._save(changed if move.delta < 0 else unchanged)
            if move.delta < 0:
                job.stores.findings.open([_still_reserved(reserve, [move], "Shopify didn't release it")], now)
                return self._save(changed)
            job.stores.findings.open([_NOT_RESERVED], now)
            return self._save(replace(unchanged, refused=True))

    def _save(self, reserve: Reserve) -> Reserve:
        self._lease.confirm()
        return _save(self._job, reserve)


def give_up(job: Job[Client]) -> None:
    """Write-back has been turned off, so a person must release what is reserved."""
    for reserve in reserves.open_reserves(job.stores):
        moves = [*reserve.held, *filter(None, [reserve.sending])]
        with job.stores.stock.transaction():
            finding = _still_reserved(reserve, moves, "`write_back` has been turned off")
            job.stores.findings.open([finding], job.clock.now())
            _save(job, replace(reserve, held=(), sending=None, refused=True))


def dismiss_outdated(job: Job[Client]) -> None:
    """Dismiss the open reserve commands that no line is waiting for. A restored ledger may have some."""
    commands = [each for each in job.stores.commands.with_state(*OPEN) if each.action == RESERVE]
    if not commands:
        return
    current = {reserves.command_id(reserve) for reserve in reserves.open_reserves(job.stores)}
    for command in commands:
        if command.command_id not in current:
            detail = "Its card's reserve has been settled in another way."
            job.stores.commands.save(command, command.entering(State.DISMISSED, detail, job.clock.now()))


class _Dispatch(ShopDispatch):
    def __init__(self, job: Job[Client], lease: Lease, command: Command, shop: Shop, reserve: Reserve) -> None:
        super().__init__(job, lease, command, _action_of(reserve), shop.client)
        assert reserve.sending
        self._client = shop.client
        self._moves = [reserve.sending]
        self._sku = reserve.sku
        self._reference = adjust.reference(job.name, reserve.order_id)

    def _request(self) -> Request:
        return adjust.adjust_request(self._client, self._moves, self._reference, self.command.key, "reserved")

    def _refused(self, attempt: Attempt) -> None:
        # The product was deleted while a reply was lost. Its reserve went with it, whether or not that attempt ran.
        if attempt.api_error and attempt.api_error.code == NO_SUCH_ITEM:
            self._in_doubt = False
        super()._refused(attempt)

    def _effect(self) -> str:
        if not self._in_doubt:
            return super()._effect()
        return (
            f"{super()._effect()} If it did, the adjustment history of {self._sku!r} at Shopify shows "
            f"{in_words(self._moves)} in reserved, for {self._reference}."
        )


def _action_of(reserve: Reserve) -> ShopAction:
    assert reserve.sending
    about = {"order_id": reserve.order_id, "sku": reserve.sku, "change": reserve.sending.delta}
    return ShopAction.model_validate({"id": reserves.command_id(reserve), "action": RESERVE, **about})


def _on_a_deleted_variant(reserve: Reserve, shop: Shop) -> Move | None:
    # An older snapshot may lack the variant only because the variant is new.
    if not shop.variants.is_newer_than(reserve.changed_at):
        return None
    return next((move for move in reserve.held if shop.variants.sku_of(move.variant_id) is None), None)


def _still_reserved(reserve: Reserve, moves: list[Move], cause: str) -> Finding:
    locations = " and ".join(dict.fromkeys(move.location for move in moves))
    detail = (
        f"Shopify may still have this order's card reserved at {locations}, since {cause}. Once the order has shipped "
        "or ended, take it out of reserved there. Otherwise a stock count leaves too few available."
    )
    return Finding(Kind.RESERVE_REFUSED, reserve.order_id, detail, reserve.sku)


def _save(job: Job[Client], reserve: Reserve) -> Reserve:
    return reserves.save(job.stores, Journal(job.stores, job.files), reserve, job.clock.now())
