from contextlib import closing
from datetime import timedelta

import pytest

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.shopify import queries
from cardsync.shopify.client import ShopifyClient
from cardsync.transport.http import Endpoint
from cardsync.transport.loop import DryRun
from cardsync_sandbox import Fault
from cardsync_sandbox.shopify.api import CLIENT_ID


@pytest.fixture
def call(shopify, clock):
    """Makes one request as an app that has already bought its first token."""
    with closing(ShopifyClient(Endpoint(shopify.url, shopify.api_key, login=CLIENT_ID), clock)) as client:

        def call():
            return client.fetch(queries.SHOP, {}, dict)["shop"]["name"]

        call()
        shopify.requests.clear()
        yield call


def purchases(shopify):
    return sum(request.path.endswith("/access_token") for request in shopify.requests)


@pytest.mark.parametrize("left", [timedelta(minutes=3), timedelta(seconds=20), timedelta(seconds=0.4)], ids=str)
def test_a_shop_that_repeats_its_token_is_not_asked_at_every_call(shopify, clock, call, left):
    shopify.repeats_tokens = True
    [ends_at] = shopify.tokens.values()
    clock.sleep((ends_at - left - clock.now()).total_seconds())
    for _ in range(60):
        assert call() == "Sandbox Cards"
        clock.sleep(5)
    assert purchases(shopify) == 2


def test_a_token_that_was_revoked_is_replaced_once(shopify, call):
    shopify.tokens.clear()
    assert call() == "Sandbox Cards"
    assert purchases(shopify) == 1


def test_a_shop_that_refuses_the_new_token_too_is_not_asked_for_more(shopify, call):
    shopify.inject(Fault("status", path="graphql", status=401, times=None))
    for _ in range(5):
        with pytest.raises(CardsyncError, match="refused the credentials"):
            call()
    assert purchases(shopify) == 1


def test_an_outage_while_a_token_is_replaced_is_not_blamed_on_the_credentials(shopify, call):
    shopify.tokens.clear()
    shopify.inject(Fault("status", path="/access_token", status=503, times=None))
    with pytest.raises(TemporaryError, match="no new one came"):
        call()


def test_a_token_that_happens_to_contain_the_secret_is_used_as_it_came(shopify, clock, call):
    token = f"shpat_{shopify.api_key}"
    shopify.repeats_tokens = True
    shopify.tokens = {token: clock.now() + timedelta(hours=1)}
    assert call() == "Sandbox Cards"
    assert shopify.requests[-1].headers["X-Shopify-Access-Token"] == token


def test_in_staging_a_mutation_of_ones_own_is_not_sent(shopify, clock, monkeypatch):
    monkeypatch.setenv("CARDSYNC_DRY_RUN", "true")
    with closing(ShopifyClient(Endpoint(shopify.url, shopify.api_key), clock)) as client, pytest.raises(DryRun):
        client.fetch('mutation { productDelete(input: {id: "1"}) { deletedProductId } }', {}, dict)
    assert not shopify.requests
