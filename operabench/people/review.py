"""What the page shows of a cut manifest, and the edits that it makes."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from operabench.people.previews import count_parts
from operadata.common.errors import InputError
from operadata.common.files import digest, sha256
from operadata.cutting.appearances import Appearance, editing, people_file
from operadata.cutting.people import Person, assign, list_people, reject

MAX_UNDO = 200
SHOWN = ("path", "start_s", "end_s", "lips", "left_out")


class StaleError(InputError):
    """The people file has changed since the page last read it."""


class Edit(BaseModel):
    version: str
    action: Literal["assign", "reject", "restore", "undo"]
    keys: list[str] = Field(default_factory=list)
    name: str | None = None
    """For `assign`. Without one, the passages become a new unnamed person."""


@dataclass(frozen=True)
class Snapshot:
    version: str
    """The hash of the people file."""
    people: list[Person]
    passages: dict[str, Appearance]
    """By a key that follows the footage, so that a browser may cache its picture."""


class Review:
    """Reads the people file again whenever it changes, since cutting, git or another tab may write it."""

    def __init__(self, manifest: Path) -> None:
        self.manifest = manifest
        self.latest = Snapshot("", [], {})
        self._lock = threading.RLock()
        self._undo: list[dict[str, Appearance]] = []
        """For each edit, the passages that it changed, as they were."""
        self._refresh()

    def state(self) -> dict[str, Any]:
        """Returns everything that the page shows, as JSON values."""
        with self._lock:
            snapshot, can_undo = self._refresh(), bool(self._undo)
        keys = {one: key for key, one in snapshot.passages.items()}

        def shown(one: Appearance) -> dict[str, Any]:
            return {"key": keys[one], "parts": count_parts(one)} | {name: getattr(one, name) for name in SHOWN}

        people = [{"name": person.name, "passages": list(map(shown, person.appearances))} for person in snapshot.people]
        files = [people_file(self.manifest).name, self.manifest.name]
        return {"version": snapshot.version, "files": files, "can_undo": can_undo, "people": people}

    def apply(self, edit: Edit) -> None:
        """Saves an edit. Raises `StaleError` if it was made on an older list of people."""
        with self._lock:
            before = self._refresh()
            if edit.version != before.version or not before.passages.keys() >= set(edit.keys):
                raise StaleError("This edit was not saved, because the people were changed elsewhere. Try again.")
            clip_ids = [before.passages[key].clip_id for key in edit.keys]
            if edit.action == "undo":
                self._undo_last()
            elif edit.action == "assign":
                assign(self.manifest, clip_ids, edit.name)
            else:
                reject(self.manifest, clip_ids, edit.action == "reject")
            after = self.latest = _read(self.manifest)
            changed = {one.clip_id: one for key, one in before.passages.items() if after.passages.get(key) != one}
            if changed and edit.action != "undo":
                self._undo = [*self._undo, changed][-MAX_UNDO:]

    def _undo_last(self) -> None:
        if not self._undo:
            raise InputError("There is nothing to undo.")
        with editing(self.manifest) as appearances:
            for row, one in enumerate(appearances):
                if old := self._undo[-1].get(one.clip_id):
                    appearances[row] = replace(one, identity=old.identity, left_out=old.left_out)
        self._undo.pop()

    def _refresh(self) -> Snapshot:
        if _version(self.manifest) != self.latest.version or not self.latest.version:
            # Undoing could now overwrite someone else's edit.
            self.latest, self._undo = _read(self.manifest), []
        return self.latest


def _version(manifest: Path) -> str:
    return sha256(file) if (file := people_file(manifest)).exists() else ""


def _read(manifest: Path) -> Snapshot:
    version, people = _version(manifest), list_people(manifest)
    passages = {digest(one.clip_id, one.sha256)[:20]: one for person in people for one in person.appearances}
    return Snapshot(version, people, passages)
