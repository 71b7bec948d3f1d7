import socket
import sys

import psutil
import pytest
from typer.testing import CliRunner

from cardsync.cli.local.processes import Processes
from cardsync.cli.main import app
from cardsync.errors import CardsyncError

STUBBORN = """
import signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
time.sleep(600)
"""


def test_a_child_that_dies_ends_the_wait_with_its_log(tmp_path):
    with Processes(tmp_path) as processes:
        processes.start("server", sys.executable, "-c", "raise SystemExit('no such table')")
        with pytest.raises(CardsyncError, match=r"(?s)server ended with status 1.*no such table"):
            processes.wait_for("the server", lambda: False)


def test_stopping_ends_a_child_that_ignores_the_request_and_its_detached_children(tmp_path):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with Processes(tmp_path) as processes:
        processes.start("server", sys.executable, "-c", STUBBORN)
        processes.wait_for("its child", lambda: len(processes.family("server")) == 2)
        family = processes.family("server")
        processes.stop("server", grace_seconds=0.1)
        assert processes.wait_for("both to end", lambda: all(map(has_ended, family)), 30)


@pytest.mark.parametrize("command", ["up", "sandbox"])
def test_a_port_that_is_taken_is_named_in_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = CliRunner().invoke(app, [command, "--port", str(port)])
    assert result.exit_code == 1
    [line] = result.output.splitlines()
    assert line.startswith(f"Can't listen on 127.0.0.1:{port}: Address already in use")
