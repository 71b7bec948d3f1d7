"""Starts Airflow's components one by one, since `airflow standalone` opens its log servers to the network."""

from collections.abc import Mapping

from cardsync.cli.local.home import Connection, Home
from cardsync.cli.local.processes import LOOPBACK, Processes, claim_port, is_listening
from cardsync.cli.local.rest import Rest


def migrate(home: Home, processes: Processes) -> None:
    processes.run("migration", *home.command("db", "migrate"), environment=home.environment)


def start_airflow(
    home: Home, processes: Processes, port: int, connections: Mapping[str, Connection], *, triggerer: bool = True
) -> Rest:
    """The DAGs start paused."""
    migrate(home, processes)
    url = start_components(home, processes, port, triggerer=triggerer)
    return await_airflow(processes, url, home.passwords["admin"], connections)


def start_components(home: Home, processes: Processes, port: int, *, triggerer: bool) -> str:
    """Return Airflow's address."""

    def start(name: str, *arguments: str) -> None:
        processes.start(name, *home.command(*arguments), environment=home.environment)

    url = f"http://{LOOPBACK}:{port}"
    tasks_port = claim_port()
    tasks_url = f"http://{LOOPBACK}:{tasks_port}/execution/"
    home.configure({"api.port": str(port), "api.base_url": url, "core.execution_api_server_url": tasks_url})

    # People and tasks get a server each. When someone presses a button, Airflow's server answers nobody until its
    # audit log has SQLite's lock. If a task's request to the same server has that lock, both wait for a minute.
    start("api-server", "api-server", "--apps", "core")
    start("execution-api", "api-server", "--apps", "execution", "--port", str(tasks_port))
    start("dag-processor", "dag-processor")
    # Tasks are due at once after a restart, and would each lose a try if their server weren't there yet.
    processes.wait_for("Airflow to start", lambda: is_listening(tasks_port))
    start("scheduler", "scheduler", "--skip-serve-logs")
    if triggerer:
        start("triggerer", "triggerer", "--skip-serve-logs")
    return url


def await_airflow(processes: Processes, url: str, password: str, connections: Mapping[str, Connection]) -> Rest:
    """The admin's API, once Airflow is healthy, has these connections and has parsed the DAGs."""
    rest = Rest(url)
    processes.wait_for("Airflow to start", lambda: rest.is_healthy("metadatabase", "scheduler", "dag_processor"))
    rest.log_in("admin", password)
    for name, connection in connections.items():
        rest.add_connection(name, connection)
    processes.wait_for("the DAGs to be parsed", rest.dag_ids)
    return rest
