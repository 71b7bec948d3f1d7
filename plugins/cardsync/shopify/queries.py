"""Every GraphQL document that cardsync sends."""

import json
from collections.abc import Sequence

API_VERSION = "2026-07"

# It needs no scope, so it can tell which are missing.
SHOP = """query Shop {
  shop { name myshopifyDomain currencyCode }
  currentAppInstallation { accessScopes { handle } }
}"""

LOCATIONS = """query Locations($after: String) {
  locations(first: 100, after: $after, includeLegacy: true) {
    nodes { id name isActive fulfillsOnlineOrders }
    pageInfo { hasNextPage endCursor }
  }
}"""

PUBLICATIONS = """query Publications($after: String) {
  publications(first: 25, after: $after, catalogType: APP) {
    nodes { id channels(first: 1) { nodes { handle } } }
    pageInfo { hasNextPage endCursor }
  }
}"""

START_BULK = """mutation StartBulk($query: String!) {
  bulkOperationRunQuery(query: $query, groupObjects: false) {
    bulkOperation { id }
    userErrors { code message }
  }
}"""

POLL_BULK = """query PollBulk($id: ID!) {
  bulkOperation(id: $id) { status createdAt errorCode rootObjectCount fileSize url }
}"""

_CHANGED_LEVEL = """nodes {
  isActive
  updatedAt
  item { id sku variants(first: 1) { nodes { id } } }
  quantities(names: ["available"]) { quantity }
}
pageInfo { hasNextPage endCursor }"""

CHANGED_VARIANTS = """query ChangedVariants($filter: String!, $first: Int!, $after: String) {
  changes: productVariants(first: $first, after: $after, query: $filter) {
    nodes { subject: id changedAt: updatedAt }
    pageInfo { hasNextPage endCursor }
  }
}"""

CHANGED_PRODUCTS = """query ChangedProducts($filter: String!, $first: Int!, $after: String) {
  changes: products(first: $first, after: $after, query: $filter) {
    nodes { subject: id changedAt: updatedAt }
    pageInfo { hasNextPage endCursor }
  }
}"""

DELETIONS = """query Deletions($filter: String!, $first: Int!, $after: String) {
  changes: events(first: $first, after: $after, query: $filter) {
    nodes { id changedAt: createdAt ... on BasicEvent { subject: subjectId } }
    pageInfo { hasNextPage endCursor }
  }
}"""

VARIANTS_OF_A_SKU = """query VariantsOfASku($filter: String!) {
  productVariants(first: 100, query: $filter) { nodes { id sku } }
}"""

ADJUST = """mutation Adjust($input: InventoryAdjustQuantitiesInput!, $key: String!) {
  inventoryAdjustQuantities(input: $input) @idempotent(key: $key) {
    inventoryAdjustmentGroup { id }
    userErrors { code message }
  }
}"""


def all_variants(location_ids: Sequence[str], online_store: str | None = None) -> str:
    """The bulk query. It nests no connection, so its file has one whole line for each variant."""
    return f"{{ productVariants {{ edges {{ node {{ {_variant(location_ids, online_store)} }} }} }} }}"


def some_variants(location_ids: Sequence[str], online_store: str | None = None) -> str:
    """It lists the locations too, so that a card which has moved to a new one isn't taken for sold."""
    fields = _variant(location_ids, online_store)
    variants = f"nodes(ids: $ids) {{ ... on ProductVariant {{ {fields} }} }}"
    locations = "locations(first: 100, includeLegacy: true) { nodes { id name isActive fulfillsOnlineOrders } }"
    return f"query Variants($ids: [ID!]!) {{ {variants} {locations} }}"


def changed_levels(locations: int) -> str:
    """One request asks about several locations, so that a sale waits for no more round trips in a shop with many."""
    variables = ["$first: Int!"]
    fields = []
    for place in range(locations):
        variables += [f"$location{place}: ID!", f"$filter{place}: String!", f"$after{place}: String"]
        arguments = f"first: $first, after: $after{place}, query: $filter{place}, includeInactive: true"
        levels = f"inventoryLevels({arguments}) {{ {_CHANGED_LEVEL} }}"
        fields.append(f"{level_alias(place)}: location(id: $location{place}) {{ {levels} }}")
    return f"query ChangedLevels({', '.join(variables)}) {{ {' '.join(fields)} }}"


def level_alias(place: int) -> str:
    """The field that holds what was asked about the location in this place."""
    return f"at{place}"


def _variant(location_ids: Sequence[str], online_store: str | None) -> str:
    levels = " ".join(
        f'{level_alias(place)}: inventoryLevel(locationId: {json.dumps(each)}) {{ quantities(names: ["available"]) '
        "{ quantity } }"
        for place, each in enumerate(location_ids)
    )
    published = f"publishedOnPublication(publicationId: {json.dumps(online_store)}) " if online_store else ""
    return (
        f"id sku barcode price createdAt requiresComponents {published}selectedOptions {{ name value }} "
        "product { id handle title status publishedAt productType vendor tags isGiftCard } "
        f"inventoryItem {{ id tracked requiresShipping {levels} }}"
    )
