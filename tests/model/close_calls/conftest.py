import shutil
from functools import partial

import pytest

from tests.model.close_calls.shops import Mistakes
from tests.model.payments import Payments
from tests.model.write_backs import WriteBacks


@pytest.fixture
def ledger_url(tmp_path, empty_ledger):
    return f"sqlite:///{shutil.copy(empty_ledger, tmp_path)}"


@pytest.fixture
def listings(ledger_url):
    return partial(Mistakes.opened, ledger_url, till="from the files", default=True, quirks=[])


@pytest.fixture
def payments(ledger_url):
    return partial(Payments.opened, ledger_url, till="never", default=True, quirks=[])


@pytest.fixture
def write_backs(ledger_url):
    return partial(WriteBacks.opened, ledger_url)
