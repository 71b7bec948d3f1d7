"""The vendors, by the name that the configuration uses."""

from cardsync.vendors.catchback.client import CatchBack
from cardsync.vendors.client import Client
from cardsync.vendors.ps.client import PS
from cardsync.vendors.snapcaster.client import Snapcaster

CLIENTS: dict[str, type[Client]] = {"snapcaster": Snapcaster, "catchback": CatchBack, "ps": PS}
