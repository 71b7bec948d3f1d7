# The configuration under docker-compose.yaml. Its accounts are samples: replace them with your own.
# The containers see the checkout's include/ folder, so that is where exports go.

storage:
  path: /opt/airflow/files  # a volume; for workers on other machines, an object-store URL and a `connection`

accounts:
  shop:
    vendor: snapcaster
    connection: snapcaster_shop
    inventory:
      path: ../include/samples/inventory.csv
  packs:
    vendor: catchback
    connection: catchback_packs
  mats:
    vendor: ps
    connection: ps_mats
