"""An Airflow for each auth manager, and who works on an account there.

A `viewer` may only read. A `clerk` may also decide and act on orders. An `operator` also uses Airflow's own views of a
run and its tasks.
"""

import requests

from cardsync.cli.local.server import migrate
from cardsync.vendors.registry import VENDORS
from tests.support.airflow import Airflow

_VIEWS_OF_A_RUN = ("DAG Runs", "DAG Versions", "Task Instances", "Task Logs", "XComs", "HITL Detail")


class SimpleAirflow(Airflow):
    """Its users' roles hold for every account."""

    def user(self, seller, role):
        return "viewer" if role == "viewer" else "admin"

    def shows(self, account, to_user_of):
        return True


class FabAirflow(Airflow):
    """Each user has rights on the DAGs of one account. A clerk has only those that docs/page.md names."""

    def start(self):
        self.home.configure({"core.auth_manager": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"})
        migrate(self.home, self.processes)
        names = ("-u", "admin", "-f", "admin", "-l", "admin", "-e", "admin@example.com", "-r", "Admin")
        create = self.home.command("users", "create", *names, f"--password={self.passwords['admin']}")
        self.processes.run("the first user", *create, environment=self.home.environment)
        return super().start()

    def user(self, seller, role):
        name = f"{seller.name}-{role}"
        if name not in self.passwords:
            self._add_user(name, _rights(seller, role))
        return name

    def shows(self, account, to_user_of):
        return account == to_user_of

    def _add_user(self, name, rights):
        actions = [{"action": {"name": action}, "resource": {"name": resource}} for action, resource in rights]
        # A DAG can be listed a moment before FAB knows it as a resource.
        self.wait_for(f"FAB to know {rights}", lambda: self._created("roles", {"name": name, "actions": actions}))
        user = {"username": name, "first_name": name, "last_name": name, "email": f"{name}@example.com"}
        assert self._created("users", user | {"password": self.passwords["viewer"], "roles": [{"name": name}]})
        self.passwords[name] = self.passwords["viewer"]

    def _created(self, path, body):
        headers = {"Authorization": f"Bearer {self.rest.token}"}
        reply = requests.post(f"{self.url}/auth/fab/v1/{path}", json=body, headers=headers)
        assert reply.ok or "DAG:" in reply.text, reply.text
        return reply.ok


def _rights(seller, role):
    dags = {workflow: f"DAG:{seller.name}_{workflow}" for workflow in VENDORS[seller.kind].workflows}
    rights = [("can_read", resource) for resource in ("Website", "Plugins", *dags.values())]
    if role == "clerk":
        edited = ("send_commands", "reconcile_orders", "sync_listings")
        rights += [("can_create", "DAG Runs"), *(("can_edit", dags[each]) for each in edited if each in dags)]
    elif role == "operator":
        rights += [("can_create", "DAG Runs"), *(("can_edit", dag) for dag in dags.values())]
        rights += [("can_read", resource) for resource in _VIEWS_OF_A_RUN]
    return rights
