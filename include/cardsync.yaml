# Sample accounts, one at each vendor. Replace them with your own.
# Relative paths start at this file. API keys go in the Airflow connections, never here.

accounts:
  shop:
    vendor: snapcaster
    connection: snapcaster_shop
    inventory:
      path: samples/inventory.csv  # a file, a glob or an object-store URL; or `sql:` with `connection:`

  packs:
    vendor: catchback
    connection: catchback_packs

  mats:
    vendor: ps
    connection: ps_mats

# Workers on several machines need a place that they all reach.
# storage:
#   path: s3://my-bucket/cardsync
#   connection: aws_default
