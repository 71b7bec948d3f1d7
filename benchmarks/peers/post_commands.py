"""Posts a file of commands with random keys. It keeps no record, and reads no order before or after."""

import csv
import json
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import requests

from benchmarks import stopwatch

url, path = sys.argv[1:]


def post() -> None:
    with requests.Session() as session, Path(path).open(newline="") as file:
        session.headers.update({"Authorization": "Bearer sandbox-key", "Content-Type": "application/json"})
        for row in csv.DictReader(file):
            if row["action"] == "refund":
                method, action = "POST", "refunds"
                body = {"amountCents": int(Decimal(row["amount"]) * 100), "reason": row["reason"]}
            else:
                method, action = "PATCH", "fulfillment"
                body = {"status": "shipped", "carrier": row["carrier"], "trackingNumber": row["tracking_number"]}
            target, headers = f"{url}/orders/{row['order_id']}/{action}", {"Idempotency-Key": str(uuid.uuid4())}
            data = json.dumps(body, separators=(",", ":")).encode()
            session.request(method, target, data=data, headers=headers, timeout=30).raise_for_status()


stopwatch.report("post_commands", post)
