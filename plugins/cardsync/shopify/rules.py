"""What Shopify's replies mean. Most of its errors come with status 200."""

from typing import Any

import msgspec

from cardsync.transport.messages import ApiError, Response
from cardsync.transport.rules import KEY_REUSED, ResponseClass, Rule, Rules

PREVIOUS_ATTEMPT_FAILED = "IDEMPOTENCY_PREVIOUS_ATTEMPT_FAILED"
NO_SUCH_ITEM = "INVALID_INVENTORY_ITEM"

# The mutation's own verdict, in its `userErrors`.
_USER_ERROR = "user error"
# GraphQL leaves `data` out only when it refused the document before running any of it.
_NOT_RUN = "not run"
_OAUTH = "oauth"

_CREDENTIALS = (
    "Check the connection: its login and password are the app's client id and secret or, with no login, its password "
    "is an access token. The app must be installed in the shop, and belong to the same organization."
)
_SCOPES = "Run `cardsync check`, and give the app the scopes that it names."
_CLOSED = "Check the connection's host, and that the shop is open and the app is installed in it."

_TABLE = (
    Rule(None, "THROTTLED", ResponseClass.THROTTLED),
    Rule(200, "ACCESS_DENIED", ResponseClass.UNAUTHORIZED, meaning="denied the app access", advice=_SCOPES),
    Rule(200, "INTERNAL_SERVER_ERROR", ResponseClass.UNANSWERED),
    Rule(200, "LIMIT_REACHED", ResponseClass.BUSY),
    Rule(200, "OPERATION_IN_PROGRESS", ResponseClass.BUSY),
    Rule(200, "IDEMPOTENCY_CONCURRENT_REQUEST", ResponseClass.RUNNING),
    Rule(
        200, "IDEMPOTENCY_KEY_PARAMETER_MISMATCH", ResponseClass.REVIEW, meaning=KEY_REUSED, advice="Check the count."
    ),
    Rule(200, PREVIOUS_ATTEMPT_FAILED, ResponseClass.REFUSED, settles_key=True, meaning="failed to apply it"),
    # Nothing says that these two leave the stock alone, so a resend with the key must tell.
    Rule(200, "ADJUST_QUANTITIES_FAILED", ResponseClass.UNANSWERED),
    Rule(200, "SERVICE_UNAVAILABLE", ResponseClass.UNANSWERED),
    Rule(200, None, ResponseClass.REFUSED, flag=_USER_ERROR),
    Rule(200, None, ResponseClass.BLOCKED, flag=_NOT_RUN),
    Rule(200, None, ResponseClass.UNANSWERED),
    *(
        Rule(status, None, ResponseClass.UNAUTHORIZED, flag, meaning="refused the credentials", advice=_CREDENTIALS)
        for status, flag in ((400, _OAUTH), (401, None))
    ),
    *(
        Rule(status, None, ResponseClass.UNAUTHORIZED, meaning="won't serve this shop", advice=_CLOSED)
        for status in (402, 403, 404, 423)
    ),
)


class _Bucket(msgspec.Struct, rename="camel"):
    maximum_available: float
    currently_available: float
    restore_rate: float


class _Cost(msgspec.Struct, rename="camel"):
    requested_query_cost: float
    throttle_status: _Bucket


class _Extensions(msgspec.Struct):
    cost: _Cost


class _Costed(msgspec.Struct):
    extensions: _Extensions


def read_error(response: Response) -> ApiError | None:
    """Any error at all. Data that comes beside one may have holes, so it is never used."""
    try:
        body: dict[str, Any] = msgspec.json.decode(response.content, type=dict)
    except (ValueError, RecursionError):
        return None
    match body:
        case {"errors": [_, *_], "data": dict(fields)} if any(fields.values()) and not response.request.only_reads:
            return ApiError(None, "The mutation ran, and its reply holds an error.")
        case {"errors": [{"message": str(message)} as error, *_]}:
            extensions = error.get("extensions")
            code = extensions.get("code") if isinstance(extensions, dict) else None
            wait = (_until_affordable(response) or None) if code == "THROTTLED" else None
            return ApiError(code, message, None if "data" in body else _NOT_RUN, wait)
        case {"errors": errors} if errors:
            return ApiError(None, str(errors))
        case {"error": str(code)}:
            return ApiError(code, str(body.get("error_description") or code), _OAUTH)
        case {"data": dict(fields)}:
            for payload in fields.values():
                match payload:
                    case {"userErrors": [{"code": code, "message": message}, *_]}:
                        return ApiError(code, str(message), _USER_ERROR)
    return None


def has_points_to_spare(response: Response) -> bool:
    """Whether the shop's bucket of points was at least half full after this reply."""
    try:
        bucket = msgspec.json.decode(response.content, type=_Costed).extensions.cost.throttle_status
    except (ValueError, RecursionError):
        return True
    return bucket.currently_available >= bucket.maximum_available / 2


def _until_affordable(response: Response) -> float:
    """The seconds until the shop's bucket of points holds enough for the same query again."""
    try:
        cost = msgspec.json.decode(response.content, type=_Costed).extensions.cost
    except (ValueError, RecursionError):
        return 0
    missing = cost.requested_query_cost - cost.throttle_status.currently_available
    return min(max(missing, 0) / max(cost.throttle_status.restore_rate, 1), 60)


RULES = Rules(_TABLE, read_error, errors_in_success=True, pause_after=_until_affordable)
