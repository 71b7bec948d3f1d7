import pytest
import yaml

from tests.support.compose import compose_config, generate_secrets

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def services():
    result = compose_config(generate_secrets())
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


def test_every_published_port_is_on_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    # Compose 1 prints a port as text, and later ones as a mapping.
    hosts = [port.split(":")[0] if isinstance(port, str) else port.get("host_ip") for port in ports]
    assert hosts == ["127.0.0.1"] * 3


def test_every_service_that_keeps_running_has_a_health_check(services):
    unchecked = {name for name, service in services.items() if "healthcheck" not in service}
    assert unchecked == {name for name, service in services.items() if service.get("restart") == "no"}


def test_workers_wait_for_the_migration_and_for_a_healthy_broker_and_api_server(services):
    awaited = {name: each["condition"] for name, each in services["worker"]["depends_on"].items()}
    assert awaited == {
        "migrate": "service_completed_successfully",
        "redis": "service_healthy",
        "api-server": "service_healthy",
    }


@pytest.mark.parametrize("name", generate_secrets())
def test_no_secret_has_a_default(name):
    secrets = generate_secrets()
    assert secrets.pop(name) != generate_secrets()[name]
    result = compose_config(secrets)
    assert result.returncode != 0
    assert "run make .env" in result.stderr
