"""The two tables, as a person's query would read them."""

import sqlalchemy as sa

from cardsync.ledger import tables


def stock(world, column="quantity"):
    with world.ledger.read() as db:
        return dict(db.execute(sa.select(tables.stock.c.sku, tables.stock.c[column])).all())


def listings(seller, column):
    return {row.sku: getattr(row, column) for row in seller.table("listings")}


def reasons(seller):
    return {sku: reason for sku, reason in listings(seller, "reason").items() if reason}


def causes(seller):
    return {sku: cause for sku, cause in listings(seller, "cause").items() if cause}


def on_sale(seller):
    return {row.sku: (row.quantity, row.price_cents) for row in seller.table("listings") if row.quantity}


def at_snapcaster(seller):
    return {sku: (each["quantity"], each["priceCents"]) for sku, each in seller.vendor.listings.items()}


def mark_every_row(world):
    with world.ledger.write("test") as db:
        for table in (tables.stock, tables.listings):
            db.execute(table.update().values(currency="marked"))


def written_since_the_marking(world):
    both = (tables.stock, tables.listings)
    queries = [sa.select(table.c.sku).where(table.c.currency.is_distinct_from("marked")) for table in both]
    with world.ledger.read() as db:
        return set(db.scalars(sa.union(*queries)))
