"""cardsync's queries and the sandbox's replies, against Shopify's own schema. npm fetches it, and it isn't kept."""

import gzip
import hashlib
import json
import subprocess
import tarfile
from contextlib import closing, suppress

import graphql
import pytest

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.shopify import queries
from cardsync.shopify.client import LevelSearch, ShopifyClient
from cardsync.transport.http import Endpoint, HttpClient
from cardsync_sandbox import Fault
from tests.shopify.sellers import ADJUST, add_seller

pytestmark = pytest.mark.services

PACKAGE = "@shopify/dev-mcp@1.16.0"
SHA256 = "5bcde995c89c59acdb2ee494378d96f45ce7378a16ec829a74b71d696a08ef19"
LOCATIONS = ["gid://shopify/Location/1", "gid://shopify/Location/2"]
ONLINE_STORE = "gid://shopify/Publication/2"
DOCUMENTS = {
    **{name: text for name, text in vars(queries).items() if name.isupper() and name[0] != "_" and "{" in text},
    "changed_levels": queries.changed_levels(1),
    "changed_levels_at_two_locations": queries.changed_levels(2),
    "all_variants": queries.all_variants(LOCATIONS, ONLINE_STORE),
    "some_variants": queries.some_variants(LOCATIONS, ONLINE_STORE),
}


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    subprocess.run(["npm", "pack", "--silent", "--ignore-scripts", PACKAGE], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        packed = package.extractfile(f"package/dist/data/admin_{queries.API_VERSION}.json.gz").read()
    assert hashlib.sha256(packed).hexdigest() == SHA256
    # Shopify's schema breaks a rule about deprecated fields that has nothing to do with queries.
    return graphql.build_client_schema(json.loads(gzip.decompress(packed))["data"], assume_valid=True)


def conforms(schema, query, variables, data):
    """Runs the query on the real schema with the reply as its data, which checks the variables and every value."""
    result = graphql.execute_sync(
        schema,
        graphql.parse(query),
        data,
        variable_values=variables,
        field_resolver=lambda parent, info, **_: parent[info.path.key],
        type_resolver=lambda value, *_: value["id"].split("/")[3],
    )
    return not result.errors and result.data == data


@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_query_is_valid_and_uses_nothing_deprecated(schema, name):
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    assert graphql.validate(schema, graphql.parse(DOCUMENTS[name]), rules) == []


def test_every_request_and_reply_of_a_shops_life_fits_the_schema(schema, world, shopify, source, monkeypatch):
    exchanges, send = [], HttpClient.send

    def recording(self, request):
        response = send(self, request)
        if "graphql" in request.path:
            exchanges.append((json.loads(request.body), json.loads(response.content)))
        return response

    monkeypatch.setattr(HttpClient, "send", recording)
    shopify.add_location("Mall")
    shopify.add_variant("A", 3, options={"Condition": "NM", "Foil": "Yes"}, product={"tags": ["new"]})
    shopify.add_variant("B", 1)
    shopify.add_variant(None, {"Mall": 1}, product={"status": "DRAFT", "publishedAt": None})
    shop = add_seller(world, "shop", source)
    for mishap in "bulk_failed", "bulk_canceled":
        shopify.fail_next(mishap)
        with suppress(TemporaryError):
            shop.sync()
    shopify.bulk_seconds = 2
    shop.sync()
    shop.vendor.cancel(shop.vendor.sell({"A": 1, "B": 1}))
    del shopify.variants[2]
    shopify.fail_next("service_unavailable")
    shopify.inject(Fault("in_progress", "POST", ADJUST))
    with suppress(CardsyncError):
        shop.reconcile()
    with closing(ShopifyClient(Endpoint(shopify.url, shopify.api_key), shop.clock)) as client:
        assert list(client.changed_levels(client.locations[0], shop.clock.now().replace(year=2000)))
        searches = [LevelSearch(each, shop.clock.now().replace(year=2000)) for each in client.locations[:2]]
        assert client.pages_of_levels(searches, 8)[0].rows
        for search in queries.CHANGED_VARIANTS, queries.CHANGED_PRODUCTS, queries.DELETIONS:
            assert client.page_of_records(search, shop.clock.now().replace(year=2000), 50, None).rows

    sent = {request["query"] for request, _ in exchanges} | {
        each.query.text for each in shopify.bulk.operations.values()
    }
    assert sent == set(DOCUMENTS.values())
    assert [pair for pair in exchanges if not conforms(schema, *pair[0].values(), pair[1]["data"])] == []
    edges = [{"node": json.loads(line)} for line in shopify.bulk.operations[3].lines]
    assert conforms(schema, DOCUMENTS["all_variants"], {}, {"productVariants": {"edges": edges}})


@pytest.mark.parametrize("wrong", [{"status": "DONE"}, {"rootObjectCount": None}])
def test_the_check_refuses_a_reply_that_shopify_could_not_give(schema, wrong):
    right = {"status": "RUNNING", "errorCode": None, "rootObjectCount": "0", "fileSize": None, "url": None}
    right["createdAt"] = "2026-10-20T02:00:00Z"
    assert conforms(schema, queries.POLL_BULK, {"id": "1"}, {"bulkOperation": right})
    assert not conforms(schema, queries.POLL_BULK, {"id": "1"}, {"bulkOperation": right | wrong})
