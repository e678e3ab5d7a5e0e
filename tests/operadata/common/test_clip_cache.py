"""What is cached for a clip, and what stops a run."""

from dataclasses import dataclass

import pytest

from operadata.common import sources
from operadata.common.cache import Cache
from operadata.common.clip_cache import MAX_FAILURES_IN_A_ROW, build_entries
from operadata.common.errors import ClipError, InputError
from operadata.common.files import digest, sha256
from operadata.common.sources import SourceFile

pytestmark = pytest.mark.usefixtures("in_process")


@dataclass(frozen=True)
class Passage:
    key: str
    sources: list

    def timeout_s(self):
        return 60


@pytest.fixture
def tasks(tmp_path):
    (path := tmp_path / "recording").write_text("original")
    return {f"clip-{n}": Passage(digest(n), [SourceFile(path, sha256(path))]) for n in range(15)}


def copy(task, folder):
    (folder / "copy").write_text(task.sources[0].path.read_text())


def test_a_reject_is_cached(tmp_path, tasks):
    def reject(task, folder):
        raise ClipError("no face", "none at all")

    assert build_entries(Cache(tmp_path), tasks, reject, "testing")[1] == 15
    rejects, built = build_entries(Cache(tmp_path), tasks, copy, "testing")
    assert (built, len(rejects), str(rejects["clip-3"])) == (0, 15, "no face: none at all")


@pytest.mark.parametrize("large_bytes", [0, 1000])
def test_a_replaced_file_stops_the_run_early_and_caches_nothing(tmp_path, tasks, monkeypatch, large_bytes):
    monkeypatch.setattr(sources, "LARGE_BYTES", large_bytes)
    (tmp_path / "recording").write_text("replaced")
    with pytest.raises(InputError, match=rf"(?s){15 - MAX_FAILURES_IN_A_ROW} more were not tried.*has changed since"):
        build_entries(Cache(tmp_path), tasks, copy, "testing")
    (tmp_path / "recording").write_text("original")
    assert build_entries(Cache(tmp_path), tasks, copy, "testing") == ({}, 15)
    assert {file.read_text() for file in tmp_path.rglob("copy")} == {"original"}


def test_a_large_file_is_hashed_once_for_all_its_clips(tmp_path, tasks, monkeypatch):
    hashed = []
    monkeypatch.setattr(sources, "LARGE_BYTES", 0)
    monkeypatch.setattr(sources, "sha256", lambda path: hashed.append(path) or sha256(path))
    build_entries(Cache(tmp_path), tasks, copy, "testing")
    assert hashed == [tmp_path / "recording"]
