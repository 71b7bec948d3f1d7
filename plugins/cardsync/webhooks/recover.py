"""Asks PS to deliver again the events that it logged and we never stored."""

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.transport.loop import PermanentApiError
from cardsync.transport.rules import ResponseClass
from cardsync.vendors.ps import wire
from cardsync.vendors.ps.client import PS


def webhook_id(job: Job[PS]) -> str:
    if job.account.webhook is None:
        raise CardsyncError(f"The account {job.name} names no subscription, so nothing was sent. Set `webhook.id`.")
    return job.account.webhook.id


def recover(job: Job[PS]) -> dict[str, int]:
    """Count the events `logged` and `missing`. A row of the log is one attempt, so an event is asked for once."""
    subscription = webhook_id(job)
    verify_identity(job)
    recent = job.clock.now() - job.account.orders.review
    logged = {str(row.event_id): str(row.id) for row in job.client.deliveries(subscription) if row.created_at > recent}
    # The log's own `success` isn't trusted: a proxy may have answered 200, or the ledger been restored since.
    stored = job.stores.webhooks.event_ids()
    missing = {event_id: delivery_id for event_id, delivery_id in logged.items() if event_id not in stored}
    problems = []
    for event_id, delivery_id in missing.items():
        if problem := _redeliver(job, delivery_id):
            problems.append(f"{event_id}: {problem}")
    if problems:
        raise CardsyncError(
            f"PS was asked to deliver {len(missing)} missing events again, and {len(problems)} still haven't arrived. "
            "Orders stay right meanwhile. Check the subscription's URL and the signing secret, and run this again. "
            f"{' '.join(problems[:5])}"
        )
    return {"logged": len(logged), "missing": len(missing)}


def _redeliver(job: Job[PS], delivery_id: str) -> str | None:
    try:
        attempt = job.client.fetch(job.client.contract.request("redeliver", id=delivery_id), wire.Redelivery)
    except PermanentApiError as error:
        if error.attempt.response_class is ResponseClass.UNAUTHORIZED:
            raise
        return str(error)
    # An attempt that is only queued has no status yet.
    return f"our receiver answered {attempt.status_code}." if attempt.status_code and not attempt.success else None
