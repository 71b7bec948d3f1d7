"""Makes the marketplace's listings equal to the stock, less what has been sold and not yet booked.

| If this task fails | Then |
|---|---|
| `extract` | The export is missing, unreadable or too old, so only `remove_sold` runs, which takes sold cards off. Export it again. |
| `diff` | The API key or the connection is wrong, the marketplace is down, or the export is older than the last one. Only sold cards were taken off. |
| `guard` | The plan looks like a broken export, so only sold cards and reductions that it doesn't doubt went out. Look at it through the task's cardsync link. If it is right, trigger the DAG with **Allow mass change**. |
| `push` | Part of the plan may have been sent, the marketplace refused a removal or many writes, or the orders or a rule file could not be read. Clear the task to resume, or trigger a new run. |
| `remove_sold` | Sold cards may still be on sale, for another cause than the one that failed the run. If it is the same cause, the task says so in its log and is skipped. |

`report` logs what changed and names each rejected item. To see a plan without sending it, run `<account>_preview`.
"""

from cardsync.provider.dags.workflow import Workflow, switch
from cardsync.provider.groups import add_sync_tasks
from cardsync.settings.account import Account

PARAMS = {
    "full_resync": switch("Full resync", "Compare with the live listings, which undoes edits made by hand."),
    "allow_mass_change": switch("Allow mass change", "Lift the guard for this run. Look at its plan first."),
}


def wire(name: str, account: Account) -> None:
    add_sync_tasks(name)


dags = Workflow("sync_listings", __doc__, wire, PARAMS, lambda account: account.inventory).dags
