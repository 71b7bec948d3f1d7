"""Starts Airflow's components one by one, since `airflow standalone` opens its log servers to the network."""

from collections.abc import Mapping

from cardsync.cli.local.home import Connection, Home
from cardsync.cli.local.processes import LOOPBACK, Processes
from cardsync.cli.local.rest import Rest

_OPTIONS = {
    "api-server": (),
    "dag-processor": (),
    "scheduler": ("--skip-serve-logs",),
    "triggerer": ("--skip-serve-logs",),
}


def migrate(home: Home, processes: Processes) -> None:
    processes.run("migration", *home.command("db", "migrate"), environment=home.environment)


def start_airflow(
    home: Home, processes: Processes, port: int, connections: Mapping[str, Connection], *, triggerer: bool = True
) -> Rest:
    """The DAGs start paused."""
    migrate(home, processes)
    url = listen_at(home, port)
    start(home, processes, "api-server", "dag-processor", "scheduler")
    if triggerer:
        start(home, processes, "triggerer")
    return await_airflow(processes, url, home.passwords["admin"], connections)


def listen_at(home: Home, port: int) -> str:
    """Return Airflow's address."""
    url = f"http://{LOOPBACK}:{port}"
    home.configure({"api.port": str(port), "api.base_url": url, "core.execution_api_server_url": f"{url}/execution/"})
    return url


def start(home: Home, processes: Processes, *components: str) -> None:
    for component in components:
        processes.start(component, *home.command(component, *_OPTIONS[component]), environment=home.environment)


def await_airflow(processes: Processes, url: str, password: str, connections: Mapping[str, Connection]) -> Rest:
    """The admin's API, once Airflow is healthy, has these connections and has parsed the DAGs."""
    rest = Rest(url)
    processes.wait_for("Airflow to start", lambda: rest.is_healthy("metadatabase", "scheduler", "dag_processor"))
    rest.log_in("admin", password)
    for name, connection in connections.items():
        rest.add_connection(name, connection)
    processes.wait_for("the DAGs to be parsed", rest.dag_ids)
    return rest
