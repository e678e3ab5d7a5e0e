"""`operabench cache` removes what is unused, and nothing that a running stage needs."""

import os
import time

import pytest

from assets.study.caches import using_caches
from assets.study.workspace import PARAMS, Workspace
from operabench.commands.cache import cache
from operadata.common.cache import CHECKSUM, Cache
from operadata.common.errors import InputError
from operadata.common.files import digest, write_text


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / PARAMS).touch()
    write_text(tmp_path / ".dvc/cache/file", "x" * 3000)
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)


def age(path, days):
    os.utime(path, (time.time() - days * 24 * 3600,) * 2)


def store(workspace, kind, days):
    """Returns a new entry of 100 kB, last used `days` ago."""
    entry = Cache(workspace.cache(kind)).get_or_build(digest(days), lambda new: write_text(new / "f", "x" * 100_000))
    age(entry / CHECKSUM, days)
    return entry


def test_the_sizes_are_printed_and_nothing_is_removed(workspace, capsys):
    entries = [store(workspace, "train", days) for days in (1, 99)]
    cache(False, None)
    sizes = {line.split()[0]: " ".join(line.split()[1:3]) for line in capsys.readouterr().out.splitlines()}
    assert (sizes["train"], sizes["score"], sizes["dvc"]) == ("200.1 kB", "0 bytes", "3.0 kB")
    with pytest.raises(InputError, match="needs `--prune`"):
        cache(False, 1)
    assert all(entry.exists() for entry in entries)


def test_pruning_goes_by_last_use(workspace, capsys):
    crops, recent = store(workspace, "crops", 1), store(workspace, "train", 5)
    old, used_again = store(workspace, "train", 40), store(workspace, "train", 50)
    Cache(workspace.cache("train")).get(used_again.name)
    cache(True, None)
    assert [entry.exists() for entry in (crops, recent, old, used_again)] == [False, True, False, True]
    assert "Freed 200.1 kB" in capsys.readouterr().out
    cache(True, 2)
    assert [recent.exists(), used_again.exists()] == [False, True]


def test_a_running_stage_keeps_its_entries_and_its_checkpoint(workspace):
    models, key = Cache(workspace.cache("train")), digest("in training")
    used, unused = store(workspace, "train", 40), store(workspace, "train", 50)
    resumed, abandoned = (models.root / f"{name}.checkpoint" for name in (key, digest("given up")))
    for checkpoint in (resumed, abandoned):
        checkpoint.touch()
        age(checkpoint, 40)
    with using_caches(workspace):
        models.get(used.name)
        time.sleep(0.02)  # File times are coarse, and the use must precede the pruning.
        models.get_or_build(key, lambda _: cache(True, 0))
    assert [path.exists() for path in (used, unused, resumed, abandoned)] == [True, False, True, False]
    time.sleep(0.02)
    cache(True, 0)
    assert not list(models.root.iterdir())
