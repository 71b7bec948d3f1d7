"""A local HTTP server that stands in for Snapcaster, CatchBack and PS, and enforces their contracts."""

from cardsync_sandbox.faults import Fault
from cardsync_sandbox.sandbox import Sandbox
from cardsync_sandbox.standalone import serve

__all__ = ["Fault", "Sandbox", "serve"]
