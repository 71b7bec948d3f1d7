"""Merges the order list into a database with dlt's REST source."""

import os
import sys
from urllib.parse import urlsplit

url, database, folder = sys.argv[1:]
os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": folder}

import dlt  # noqa: E402 (it reads the environment as it is imported)
from dlt.sources.rest_api import rest_api_source  # noqa: E402

paginator = {"type": "cursor", "cursor_path": "nextCursor", "cursor_param": "cursor"}
endpoint = {"path": "orders", "params": {"limit": 100}, "data_selector": "items", "paginator": paginator}
source = rest_api_source(
    {
        "client": {"base_url": url, "auth": {"type": "bearer", "token": "sandbox-key"}},
        "resources": [{"name": "orders", "primary_key": "id", "write_disposition": "merge", "endpoint": endpoint}],
    }
)
if database.startswith("sqlite"):
    destination, file_format = dlt.destinations.sqlalchemy(database), None
else:
    if urlsplit(database).password is None:
        # dlt insists on one, even for a server that asks for none.
        database = database.replace("@", ":unused@", 1)
    destination, file_format = dlt.destinations.postgres(database), "csv"
dlt.pipeline("orders", destination=destination, dataset_name="main").run(source, loader_file_format=file_format)
