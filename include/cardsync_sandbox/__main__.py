"""`python -m cardsync_sandbox`."""

from argparse import ArgumentParser

from cardsync_sandbox.standalone import HOST, PORT, serve

parser = ArgumentParser("python -m cardsync_sandbox", description="Stand in for Snapcaster, CatchBack and PS.")
parser.add_argument("--host", default=HOST, help="default: %(default)s")
parser.add_argument("--port", default=PORT, type=int, help="default: %(default)s; 0 takes any free port")
parser.add_argument("--faults", action="store_true", help="spoil about one request in five, recoverably")
options = parser.parse_args()
try:
    serve(options.host, options.port, options.faults)
except (OSError, OverflowError) as error:
    raise SystemExit(f"Can't listen on {options.host}:{options.port}: {error}") from None
