"""A clip that crashes or hangs its worker costs only itself."""

import multiprocessing
import os
import time

import pytest

from operadata.common.errors import ClipError
from operadata.common.workers import run_each


def work(path):
    if path.name == "crash":
        os._exit(9)
    if path.name == "hang":
        time.sleep(600)
    if path.name == "reject":
        raise ClipError("no face", "none at all")
    if path.name == "bug":
        raise KeyError("a fault of ours")
    path.touch()


def limit_s(path):
    return 0.5 if path.name == "hang" else 120


def test_failures_are_returned_and_the_rest_go_on(tmp_path):
    paths = [tmp_path / name for name in ("a", "crash", "b", "hang", "reject", "c")]
    failures = run_each(work, paths, "testing", limit_s, processes=1)
    assert {position: error.reason for position, error in failures.items()} == {
        1: "crashed",
        3: "timed out",
        4: "no face",
    }
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]


def test_a_bug_stops_the_run_and_its_workers(tmp_path):
    with pytest.raises(KeyError, match="a fault of ours"):
        run_each(work, [tmp_path / "hang", tmp_path / "bug"], "testing", lambda _: 120, processes=2)
    assert multiprocessing.active_children() == []
