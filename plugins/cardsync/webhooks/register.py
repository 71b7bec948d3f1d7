"""Points a vendor's webhook at our receiver, where a registration replaces whatever was there."""

from urllib.parse import urlsplit

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.vendors.client import Client
from cardsync.vendors.webhooks import Registrar
from cardsync.webhooks.keyring import Keyring, Vault, save_keyring


def register(job: Job[Client], vault: Vault, url: str) -> None:
    """Register the address and store its secret. Doing it again replaces the secret."""
    title = job.client.title
    parts = urlsplit(url)
    # Each delivery names a buyer. Only a vendor on this machine, such as the sandbox, can do without encryption.
    if not parts.hostname or parts.scheme not in (("https", "http") if job.client.endpoint.loopback else ("https",)):
        raise CardsyncError(f"{url!r} is not an https address, so nothing was sent. Give the receiver's public one.")
    verify_identity(job)
    vendor: Registrar = job.account.descriptor.webhooks
    with job.lease("webhook secret"):
        others = [urlsplit(each).hostname for each in vendor.addresses(job.client) if each != url]
        if others:
            raise CardsyncError(
                f"{title} already sends its orders to another address, at {others[0]}, and keeps only one. Nothing "
                f"was changed, since another tool may depend on it. If none does, delete that webhook at {title} and "
                "run this again. cardsync reads every order without a webhook too."
            )
        before = vault.load()
        # The secret is shown only once, so this proves first that it can be kept.
        save_keyring(vault, Keyring(before.secret, rotation=job.run_id))
        save_keyring(vault, Keyring(vendor.register(job.client, url)))
