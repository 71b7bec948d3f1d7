# The `sandbox` profile adds those of these that don't exist yet.
snapcaster_shop: &sandbox
  conn_type: snapcaster
  host: http://sandbox:8787/snapcaster
  port: 8787
  password: sandbox-key
  extra: '{"allow_http": true}'
catchback_packs:
  <<: *sandbox
  conn_type: catchback
  host: http://sandbox:8787/catchback/api/partner/v1
ps_mats:
  <<: *sandbox
  conn_type: ps
  host: http://sandbox:8787/ps
