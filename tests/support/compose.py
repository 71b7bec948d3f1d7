"""Runs the services of docker-compose.yaml as processes, with their own commands, settings and health checks.

Each Airflow service gets its own home and no shared volume, as if it were on another machine.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import sqlalchemy as sa
import yaml

from cardsync.cli.local.home import Home
from cardsync.cli.local.processes import LOOPBACK, claim_port
from cardsync.cli.local.server import await_airflow
from tests.support.airflow import Airflow

ROOT = Path(__file__).parents[2]


def generate_secrets():
    output = subprocess.check_output([sys.executable, ROOT / "docker" / "generate_env.py"], text=True)
    return dict(line.split("=", 1) for line in output.splitlines())


def compose_config(secrets):
    """`docker compose config`, which needs no Docker engine. The checkout's own .env is not read."""
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME")}
    with NamedTemporaryFile("w") as env_file:
        env_file.writelines(f"{name}={value}\n" for name, value in secrets.items())
        env_file.flush()
        command = [*compose, "--env-file", env_file.name, "--profile", "sandbox", "config"]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


class Cluster(Airflow):
    WORKERS = ("worker", "worker-2")

    def __init__(self, folder, config, connections, postgres_url, environment):
        super().__init__(folder, config, connections)
        self.ledger_url, self.environment = postgres_url, environment
        self.secrets, self.api_port, self.redis_port = generate_secrets(), str(claim_port()), str(claim_port())
        self.environments = {}
        database = sa.make_url(postgres_url).render_as_string(hide_password=False).partition("://")[2]
        text = compose_config(self.secrets).stdout
        for in_docker, here in {
            f"airflow:{self.secrets['POSTGRES_PASSWORD']}@postgres:5432/airflow": database,
            "redis:6379": f"{LOOPBACK}:{self.redis_port}",
            f"{LOOPBACK}:8080": f"{LOOPBACK}:{self.api_port}",
            "api-server:8080": f"{LOOPBACK}:{self.api_port}",
            "$$": "$",
        }.items():
            text = text.replace(in_docker, here)
        self.services = yaml.safe_load(text)["services"]

    def start(self):
        listen = ["--bind", LOOPBACK, "--port", self.redis_port]
        self.processes.start("redis", *self.services["redis"]["command"], *listen)
        self._launch(self.processes.run, "migrate", "migrate")
        for service in ("api-server", "scheduler", "dag-processor", "triggerer", "worker"):
            self._launch(self.processes.start, service, service)
        self._launch(self.processes.start, "worker-2", "worker", "--celery-hostname", "second")
        self._launch(self.processes.run, "sandbox-connections", "sandbox-connections")
        url = f"http://{LOOPBACK}:{self.api_port}"
        return await_airflow(self.processes, url, self.secrets["ADMIN_PASSWORD"], self.connections)

    def is_healthy(self, service):
        form, *command = self.services[service]["healthcheck"]["test"]
        command = ["sh", "-c", *command] if form == "CMD-SHELL" else command
        return subprocess.run(command, env=self.environments[service], capture_output=True).returncode == 0

    def _launch(self, how, name, service, *options):
        folder = self.home.folder.with_name(name)
        home = Home(folder, folder / "cardsync.yaml")
        shutil.rmtree(folder / "dags")
        for part in ("dags", "docker"):
            shutil.copytree(ROOT / part, folder / part)
        shutil.copy(self.config_path, folder)
        # Of a private home's settings, only those that say where it is and keep it on loopback stay.
        self.environments[name] = {
            **{key: value for key, value in home.environment.items() if not key.startswith("AIRFLOW__")},
            **self.services[service]["environment"],
            **self.environment,
            "CARDSYNC_CONFIG": home.environment["CARDSYNC_CONFIG"],
            "AIRFLOW__API__HOST": LOOPBACK,
            "AIRFLOW__API__PORT": self.api_port,
            "PATH": f"{home.python.parent}:{os.environ['PATH']}",
        }
        command = ["env", f"--chdir={folder}", *self.services[service]["command"], *options]
        how(name, *command, environment=self.environments[name])
