"""`python -m tests.support.postgres COMMAND...` runs the command with a new Postgres in CARDSYNC_TEST_POSTGRES.

With `--no-fsync` before the command, the server never waits for the disk. That suits tests, and not benchmarks.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from cardsync.cli.local.processes import LOOPBACK, Processes, claim_port

NOBODY = 65534


def programs():
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        sys.exit("This needs the Postgres server installed, or one named by CARDSYNC_TEST_POSTGRES.")
    return Path(initdb).resolve().parent


def unprivileged(folder):
    """What to put before a server's command, since Postgres and PgBouncer refuse to run as root."""
    if os.geteuid() != 0:
        return []
    os.chown(folder, NOBODY, NOBODY)
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


@contextmanager
def postgres(fsync=True):
    folder_of_programs, port = programs(), str(claim_port())
    with TemporaryDirectory(prefix="cardsync-postgres-") as folder, Processes(Path(folder)) as processes:
        user = unprivileged(folder)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        processes.run("initdb", *user, folder_of_programs / "initdb", "-D", "data", *options)
        listen = ["-h", LOOPBACK, "-p", port, "-k", "", "-c", "max_connections=300", "-c", f"fsync={fsync}"]
        processes.start("postgres", *user, folder_of_programs / "postgres", "-D", "data", *listen)
        probe = [folder_of_programs / "pg_isready", "--quiet", "-h", LOOPBACK, "-p", port, "-U", "postgres"]
        processes.wait_for("Postgres to start", lambda: subprocess.call(probe) == 0)
        yield f"postgresql://postgres@{LOOPBACK}:{port}/postgres"


@contextmanager
def pgbouncer(database_url, servers=3):
    """The URL of this database through a new PgBouncer in transaction mode, which takes its servers in turn."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    assert program, "This needs PgBouncer installed."
    url, port = sa.make_url(database_url), claim_port()
    password = f"password={url.password}" if url.password else ""
    settings = f"""
[databases]
{url.database} = host={url.host} port={url.port or 5432} user={url.username} {password}
[pgbouncer]
listen_addr = {LOOPBACK}
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {servers}
server_round_robin = 1
"""
    with TemporaryDirectory(prefix="cardsync-pgbouncer-") as folder, Processes(Path(folder)) as processes:
        Path(folder, "pgbouncer.ini").write_text(settings)
        processes.start("pgbouncer", *unprivileged(folder), program, "pgbouncer.ini")
        processes.wait_for("PgBouncer to start", lambda: "process up" in processes.log("pgbouncer").read_text())
        pooled = url.set(host=LOOPBACK, port=port)
        engine = sa.create_engine(pooled, poolclass=sa.NullPool)
        # Transactions that are open together make it connect to all of its servers.
        with ExitStack() as together:
            for _ in range(servers):
                together.enter_context(engine.connect()).exec_driver_sql("SELECT 1")
        yield pooled.render_as_string(hide_password=False)


def main(arguments):
    fsync = arguments[0] != "--no-fsync"
    command = arguments if fsync else arguments[1:]
    if os.environ.get("CARDSYNC_TEST_POSTGRES"):
        return subprocess.call(command)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with postgres(fsync) as url:
        return subprocess.call(command, env={**os.environ, "CARDSYNC_TEST_POSTGRES": url})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
