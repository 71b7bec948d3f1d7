import hmac
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response_only(self.server.status)
        self.end_headers()


@pytest.fixture
def endpoint(box):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.status = [], 200
        server.webhook, server.secret = box.ps.subscribe(f"http://127.0.0.1:{server.server_port}/hook")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def mac(secret, message):
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


def test_deliveries_are_signed_with_each_secret_in_force(box, call, clock, endpoint):
    def signed_by(*secrets):
        box.ps.sell({"MAT-01": 1})
        box.ps.deliver_webhooks()
        headers, body = endpoint.received[-1]
        second = int(clock().timestamp())
        macs = [f"v1={mac(secret, f'{second}.'.encode() + body)}" for secret in secrets]
        assert headers["X-PS-Signature"] == f"sha256={mac(secrets[0], body)}"
        assert ("X-PS-Signature-Previous" in headers) == (len(secrets) == 2)
        return headers["X-PS-Signature-V2"] == ",".join([f"t={second}", *macs])

    path = f"/v1/webhooks/{endpoint.webhook}/rotate-secret"
    assert signed_by(endpoint.secret)
    assert call(box.ps, f"POST {path}", {"grace_hours": 169}).status_code == 400
    second = call(box.ps, f"POST {path}").json()["secret"]
    assert signed_by(second, endpoint.secret)
    third = call(box.ps, f"POST {path}", {"grace_hours": 1}).json()["secret"]
    assert signed_by(third, second)
    clock.advance(hours=1)
    assert signed_by(third)
    fourth = call(box.ps, f"POST {path}").json()["secret"]
    call(box.ps, f"DELETE {path}")
    assert signed_by(fourth)


@pytest.mark.parametrize(("status", "minutes"), [(503, [0, 1, 6, 21, 81, 261, 621]), (404, [0]), (200, [0])])
def test_the_ladder_retries_only_replies_that_ask_for_it(box, clock, endpoint, status, minutes):
    endpoint.status = status
    box.ps.sell({"MAT-01": 1})
    attempts = []
    for minute in range(2000):
        attempts += [minute] * len(box.ps.deliver_webhooks())
        clock.advance(minutes=1)
    assert attempts == minutes


def test_a_redelivery_keeps_the_event_id_and_joins_the_log(box, call, endpoint):
    endpoint.status = 404
    box.ps.sell({"MAT-01": 1})
    box.ps.deliver_webhooks()
    endpoint.status = 204
    (failed,) = call(box.ps, "GET /v1/webhooks/deliveries", success="false").json()["data"]
    assert call(box.ps, f"POST /v1/webhooks/deliveries/{failed['id']}/redeliver").json()["success"]
    assert [headers["X-PS-Event-Id"] for headers, _ in endpoint.received] == [failed["event_id"]] * 2
    log = call(box.ps, "GET /v1/webhooks/deliveries", event_id=failed["event_id"]).json()["data"]
    assert [row["status_code"] for row in log] == [404, 204]


@pytest.mark.parametrize("url", ["http://hooks.invalid/ps", "ftp://127.0.0.1/", "127.0.0.1"])
def test_only_a_loopback_url_can_subscribe(box, url):
    with pytest.raises(ValueError, match="loopback"):
        box.ps.subscribe(url)
