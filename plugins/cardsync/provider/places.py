"""Remembers in an Airflow Variable where the ledger and the storage are, so that no empty one takes their place.

A folder is known by an empty file in it with a random name. Another worker's folder, or that of a fresh container,
has the same path and lacks the file.
"""

import json
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from airflow.sdk import Variable, get_current_context

from cardsync.errors import TemporaryError
from cardsync.ledger.permissions import make_folder
from cardsync.provider.connections import ASKING_AIRFLOW, find_variable

VARIABLE = "cardsync_places"
_SHARED = "shared"
_DESCRIPTION = "Where cardsync last found its ledger and its storage. Delete this only after moving one on purpose."

# The Variable as this process last saw it. It is read again whenever it doesn't fit.
_last_seen: dict[str, str] = {}


@dataclass(frozen=True)
class Place:
    name: str
    folder: Path | None
    """None for a place that every machine reaches."""
    remedy: str

    def require_the_same(self) -> None:
        """Raise if this is a folder, and tasks have been using another place."""
        with ASKING_AIRFLOW:
            has_moved = self.folder and not self._is_recorded() and self.name in _last_seen
        if has_moved:
            was = (
                "in a shared place" if _last_seen[self.name] == _SHARED else "in another folder, or on another machine"
            )
            raise TemporaryError(
                f"The {self.name} would now be in {self.folder}, but earlier tasks had it {was}, so nothing was sent. "
                f"A new one would not know what they did. {self.remedy} If you moved the {self.name} here on purpose, "
                f"delete the Airflow Variable {VARIABLE}."
            )

    def record(self) -> None:
        """Note that the place is in use. Airflow lets only a task set a Variable."""
        # The watcher's threads all come here at once, and must agree on one label.
        with ASKING_AIRFLOW:
            if _is_in_a_task() and not self._is_recorded():
                self._record()

    def _record(self) -> None:
        self.require_the_same()
        label = _SHARED
        if self.folder:
            label = f".cardsync-{uuid.uuid4().hex}"
            try:
                make_folder(self.folder)
                (self.folder / label).touch(0o600)
            except OSError as error:
                raise TemporaryError(
                    f"The {self.name} can't be kept in {self.folder} ({error.strerror}), so nothing was sent. Let "
                    "Airflow's user write there, and run again."
                ) from None
        Variable.set(VARIABLE, json.dumps(_last_seen | {self.name: label}), _DESCRIPTION)
        _last_seen[self.name] = label

    def _is_recorded(self) -> bool:
        if not self._fits():
            recorded = json.loads(find_variable(VARIABLE) or "{}")
            _last_seen.clear()
            _last_seen.update(recorded)
        return self._fits()

    def _fits(self) -> bool:
        label = _last_seen.get(self.name)
        if self.folder is None:
            return label == _SHARED
        return label not in (None, _SHARED) and (self.folder / str(label)).exists()


def _is_in_a_task() -> bool:
    with suppress(RuntimeError):
        return bool(get_current_context())
    return False
