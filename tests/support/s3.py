"""An S3-compatible store on loopback, with the buckets `till` and `state`."""

import socket
import sys
from contextlib import suppress

import pytest

from cardsync.cli.local.processes import LOOPBACK, Processes, claim_port


@pytest.fixture
def s3(tmp_path):
    import boto3

    port = claim_port()

    def is_listening():
        with suppress(ConnectionError), socket.create_connection((LOOPBACK, port)):
            return True

    with Processes(tmp_path) as processes:
        processes.start("s3", sys.executable, "-m", "moto.server", "--host", LOOPBACK, "--port", str(port))
        processes.wait_for("the object store", is_listening)
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        client = boto3.client("s3", endpoint_url=f"http://{LOOPBACK}:{port}", **keys)
        for bucket in ("till", "state"):
            client.create_bucket(Bucket=bucket)
        yield client
