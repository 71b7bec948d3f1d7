"""Compares two exports in one DuckDB query."""

import json
import sys

import duckdb

COLUMNS = ("game", "name", "set", "number", "condition", "finish", "language", "price", "quantity")
DIFFERS = " OR ".join(f'a."{column}" IS DISTINCT FROM b."{column}"' for column in COLUMNS)
QUERY = f"""
    SELECT count(*) FILTER (a.sku IS NULL),
           count(*) FILTER (a.sku = b.sku AND ({DIFFERS})),
           count(*) FILTER (b.sku IS NULL)
    FROM read_csv(?, all_varchar = true) a FULL JOIN read_csv(?, all_varchar = true) b ON a.sku = b.sku
"""

duckdb.execute("SET enable_progress_bar = false")
added, changed, removed = duckdb.execute(QUERY, sys.argv[1:]).fetchone()
print(json.dumps({"added": added, "changed": changed, "removed": removed}))
