"""Deletes the rows that are only history."""

from collections import Counter
from datetime import datetime

import sqlalchemy as sa

from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import (
    attempts,
    baselines,
    commands,
    exports,
    plan_index,
    plans,
    runs,
    snapshot_files,
    snapshots,
    unapplied,
)


class PruningStore(Store):
    def delete_before(self, cutoff: datetime) -> Counter[str]:
        """Count the rows that went, by table. What the baseline or an open command needs stays."""
        settled = self._column(commands, "command_id").where(commands.c.state.in_(["succeeded", "dismissed"]))
        has_no_plan = snapshots.c.snapshot_id.not_in(self._column(plans, "snapshot_id"))
        # The order matters: a table comes after the one whose deleted rows leave its own unneeded.
        old = {
            plans: (plans.c.made_at < cutoff) & self._not_of_the_current_run(),
            unapplied: _without(unapplied.c.plan_id, plans.c.plan_id),
            plan_index: _without(plan_index.c.plan_id, plans.c.plan_id),
            snapshots: (snapshots.c.read_at < cutoff) & has_no_plan,
            snapshot_files: _without(snapshot_files.c.path, snapshots.c.path),
            exports: exports.c.last_seen_at < cutoff,
            attempts: (attempts.c.sent_at < cutoff) & attempts.c.command_id.in_(settled),
            runs: runs.c.finished_at < cutoff,
        }
        removed: Counter[str] = Counter()
        with self._write():
            for table, condition in old.items():
                removed[table.name.removeprefix("cardsync_")] = self._change(self._delete(table).where(condition))
        return removed

    def paths_in_use(self) -> set[str]:
        """Every account's paths count: one that was renamed or reset has its files in another's folder."""
        paths = sa.union(*(sa.select(table.c.path) for table in (plans, snapshots, snapshot_files, baselines)))
        return set(filter(None, self._values(paths)))

    def _not_of_the_current_run(self) -> sa.ColumnElement[bool]:
        last_plan = plans.c.plan_id.in_(self._column(baselines, "plan_id"))
        return plans.c.origin_id.not_in(self._column(plans, "origin_id").where(last_plan))

    def _column(self, table: sa.Table, name: str) -> sa.Select[tuple[str]]:
        return self._select(table, name).correlate(None)


def _without(column: sa.ColumnElement[str], partner: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(partner == column)
