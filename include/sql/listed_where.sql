-- What each marketplace has of each card, and why if that isn't all of its stock at its rule's price.
SELECT inventory, sku, name, set_name, condition, stock.quantity AS in_stock, held,
    account, listing.quantity AS listed, listing.price_cents, listing.currency, price_rule, reason
FROM cardsync_stock AS stock JOIN cardsync_listings AS listing USING (inventory, sku)
ORDER BY inventory, name, sku, account;
