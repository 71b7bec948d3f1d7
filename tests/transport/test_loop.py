import logging
import socket
import threading
import time
from contextlib import closing, suppress
from datetime import timedelta
from random import Random
from threading import Timer

import pytest

from cardsync import stopping
from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError, RetryLater
from cardsync.settings.api import Api
from cardsync.transport.http import Endpoint
from cardsync.transport.loop import DryRun, PermanentApiError, RetriesExhausted
from cardsync.transport.messages import UnexpectedResponse
from cardsync.vendors.snapcaster.client import Snapcaster
from cardsync_sandbox import Fault


class Highest(Random):
    def random(self):
        return 1.0


@pytest.fixture
def connect(box, clock):
    clients = []

    def connected(url=box.snapcaster.url, key=box.snapcaster.api_key, **api):
        clients.append(Snapcaster(Endpoint(url, key), Api(**api), clock))
        object.__setattr__(clients[-1].transport, "random", Highest())
        return clients[-1]

    yield connected
    for client in clients:
        client.close()


@pytest.mark.parametrize("fault", [{"kind": "status", "status": 503}, {"kind": "drop_before"}, {"kind": "drop_after"}])
def test_five_attempts_wait_up_to_2_4_8_and_16_seconds(box, clock, connect, fault):
    box.snapcaster.inject(Fault(**fault, times=None))
    with pytest.raises(RetriesExhausted, match="attempt 5"):
        connect().account_id()
    assert clock.slept == [2, 4, 8, 16]
    assert len(box.snapcaster.requests) == 5


def test_further_attempts_wait_at_most_30_seconds(box, clock, connect):
    box.snapcaster.inject(Fault("status", times=6))
    connect(attempts=7).account_id()
    assert clock.slept == [2, 4, 8, 16, 30, 30]


def test_waits_are_random(box, clock):
    box.snapcaster.inject(Fault("status", times=4))
    with closing(Snapcaster(Endpoint(box.snapcaster.url, box.snapcaster.api_key), Api(), clock)) as client:
        client.account_id()
    assert all(0 < wait < limit for wait, limit in zip(clock.slept, [2, 4, 8, 16], strict=True))


@pytest.mark.parametrize(("status", "code"), [(429, "RATE_LIMITED"), (409, "REQUEST_IN_PROGRESS")])
def test_retry_after_is_honoured_plus_up_to_a_second_and_without_it_the_backoff(box, clock, connect, status, code):
    box.snapcaster.inject(Fault("status", status=status, code=code, seconds=41, times=2))
    box.snapcaster.inject(Fault("strip_retry_after", skip=1))
    connect().account_id()
    assert clock.slept == [42, 4]


def test_a_wait_that_is_only_in_the_message_is_honoured(box, clock, connect):
    box.snapcaster.inject(Fault("status", status=429, code="ADDRESS_VERIFICATION_RETRY_TOO_SOON", seconds=37))
    connect().account_id()
    assert clock.slept == [38]


def test_a_long_wait_frees_the_worker(box, clock, connect):
    box.snapcaster.inject(Fault("status", status=429, seconds=600))
    with pytest.raises(RetryLater) as retry:
        connect().account_id()
    assert (retry.value.until - clock.now(), clock.slept) == (timedelta(seconds=601), [])


def test_a_wrong_key_is_sent_once_and_never_shown(box, connect):
    box.snapcaster.inject(Fault("status", status=401, body={"code": "NO", "message": "bad key very-secret-key"}))
    with pytest.raises(PermanentApiError, match="Check the API key") as error:
        connect(key="very-secret-key").account_id()
    assert "very-secret-key" not in str(error.value)
    assert len(box.snapcaster.requests) == 1


def test_every_log_line_and_error_has_its_correlation_id(box, connect, caplog):
    caplog.set_level(logging.DEBUG, "cardsync")
    box.snapcaster.inject(Fault("status", times=5))
    with pytest.raises(RetriesExhausted) as error:
        connect().account_id()
    said = [*caplog.messages, str(error.value)]
    assert all(request.correlation_id in http for request, http in zip(box.snapcaster.requests, said, strict=True))


def test_a_redirect_is_not_followed(box, connect):
    box.snapcaster.inject(Fault("redirect"))
    with pytest.raises(PermanentApiError, match="redirect"):
        connect().account_id()
    assert [request.path for request in box.snapcaster.requests] == ["/me"]


def test_requests_share_one_connection(box, connect):
    client = connect()
    for _ in range(5):
        client.account_id()
    assert box.connections == 1


@pytest.mark.parametrize("kind", ["hang", "trickle"])
def test_a_reply_that_hangs_or_trickles_times_out(box, connect, kind):
    box.snapcaster.inject(Fault(kind, seconds=30))
    with pytest.raises(RetriesExhausted, match=r"within 0\.3 s|timed out"):
        connect(timeout_seconds=0.3, attempts=1).account_id()


def test_headers_that_trickle_time_out_too(connect):
    over = threading.Event()

    def dribble(server):
        with suppress(OSError), server.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not over.wait(0.05):
                peer.sendall(b"a")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=dribble, args=[server], daemon=True).start()
        with pytest.raises(RetriesExhausted, match=r"within 0\.3 s"):
            connect(f"http://127.0.0.1:{server.getsockname()[1]}", timeout_seconds=0.3, attempts=1).account_id()
        over.set()


def test_the_default_timeout_is_30_seconds(connect):
    assert connect().contract.timeout_seconds == 30


def test_an_enormous_reply_is_cut_off(box, connect):
    box.snapcaster.inject(Fault("huge"))
    with pytest.raises(RetriesExhausted, match="over 32 MB"):
        connect(attempts=1).account_id()


def test_a_page_in_place_of_json_is_an_error_that_shows_it(box, connect):
    box.snapcaster.inject(Fault("html"))
    with pytest.raises(UnexpectedResponse, match="<title>Sign in"):
        connect().account_id()


def test_json_in_another_shape_is_shown_without_its_values(box, connect):
    box.snapcaster.inject(Fault("pass", body={"owner": {"name": "BUYER-NAME"}}))
    with pytest.raises(UnexpectedResponse, match=r"\{owner: \{name: text\}\}") as error:
        connect().account_id()
    assert "BUYER-NAME" not in str(error.value)


@pytest.mark.parametrize("url", ["http://shop.example", "http://127.0.0.1.example", "shop.example", "ftp://localhost"])
def test_plain_http_beyond_loopback_and_partial_urls_are_refused(url):
    with pytest.raises(CardsyncError, match=r"plain http|whole base URL"):
        Endpoint(url, "key")


def test_a_connection_may_allow_plain_http():
    assert not Endpoint("http://shop.example", "key", allow_http=True).loopback


@pytest.mark.parametrize(
    "echo",
    [
        r"k3y\/with+marks=",
        r"k3y\u002Fwith\u002bmarks\u003d",
        r"\u006b3y/with+marks=",
        r"k3y\\\/with+marks=",
        "k3y%2Fwith%2Bmarks%3D",
    ],
)
def test_an_api_key_that_is_echoed_with_escapes_is_masked(box, connect, echo):
    box.snapcaster.inject(Fault("status", status=401, body=f'{{"code": "NO", "message": "bad key {echo}!"}}'))
    with pytest.raises(PermanentApiError, match=r"bad key \*\*\*!"):
        connect(key="k3y/with+marks=").account_id()


def test_a_closed_port_is_told_in_words_with_what_to_do(connect):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(RetriesExhausted) as error:
            connect(f"http://127.0.0.1:{unlistening.getsockname()[1]}").account_id()
    assert str(error.value).startswith(
        "Snapcaster could not be reached: no connection could be made. The request only reads, so it changed "
        "nothing. It is safe to run again later."
    )


@pytest.mark.parametrize(
    ("first", "effect"), [("drop_after", "may have been applied"), ("status", "The change was not applied")]
)
def test_a_refused_write_says_whether_an_earlier_attempt_may_have_been_applied(box, clock, connect, first, effect):
    box.snapcaster.inject(Fault(first, status=429), Fault("status", status=403))
    with pytest.raises(PermanentApiError, match=effect):
        connect().delete_listing("A", clock.now())


@pytest.mark.parametrize(
    "body", ["{}", "x" * 190 + "{}", '{{"{}": 1}}', '{{"code": "{}", "message": "no"}}'], ids=range(4)
)
@pytest.mark.parametrize("status", [200, 403])
def test_no_part_of_an_api_key_is_shown_wherever_a_reply_has_it(box, connect, body, status):
    key = "k3y-of-the-store-2026"
    box.snapcaster.api_key = key
    box.snapcaster.inject(Fault("status", status=status, body=body.format(key)))
    with pytest.raises(CardsyncError) as error:
        connect(key=key).account_id()
    assert key[:6] not in str(error.value)


@pytest.mark.parametrize("value", ["true", "1", " True ", "ture"])
def test_in_staging_the_request_loop_itself_sends_no_write(box, clock, connect, monkeypatch, value):
    monkeypatch.setenv("CARDSYNC_DRY_RUN", value)
    client = connect()
    assert client.account_id()
    with pytest.raises(DryRun):
        client.delete_listing("A", clock.now())
    assert [request.method for request in box.snapcaster.requests] == ["GET"]


def test_a_process_that_is_told_to_stop_gets_its_answer_and_makes_no_other_request(box, connect, monkeypatch):
    monkeypatch.setattr(stopping, "_is_told_to_stop", False)
    box.snapcaster.inject(Fault("pass", then=stopping.stop))
    client = connect()
    assert client.account_id()
    with pytest.raises(stopping.Stopped):
        client.account_id()
    assert len(box.snapcaster.requests) == 1


@pytest.mark.services
def test_a_process_that_is_told_to_stop_does_not_sit_out_a_wait(monkeypatch):
    monkeypatch.setattr(stopping, "_is_told_to_stop", False)
    Timer(0.1, stopping.stop).start()
    started = time.monotonic()
    with pytest.raises(stopping.Stopped):
        SystemClock().sleep(60)
    assert time.monotonic() - started < 5
