import socket
import threading
from types import SimpleNamespace

import pytest
import uvicorn

from cardsync.webhooks.keyring import Keyring
from cardsync.webhooks.receiver import Receiver


class Vault:
    stored = None

    def load(self):
        return Keyring.parse(self.stored)

    def save(self, keyring):
        self.stored = keyring.dump()


@pytest.fixture
def hook(mats, world, clock):
    """The receiver as a plain ASGI app on a real socket, with the sandbox subscribed to it."""
    state = SimpleNamespace(vault=Vault(), ledger=world.ledger)
    receiver = Receiver({"mats": mats.account}.get, lambda _: state.vault.load(), lambda: state.ledger, clock)
    server = uvicorn.Server(uvicorn.Config(receiver.app(), log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        state.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mats"
        state.id, state.secret = mats.vendor.subscribe(state.url)
        state.vault.stored, mats.settings["webhook"] = state.secret, {"id": state.id}
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield state
        server.should_exit = server.force_exit = True
        thread.join()
