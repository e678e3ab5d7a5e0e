"""Cache entries are verified and built once, and only abandoned temporary folders are removed."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from operadata.common import scratch
from operadata.common.cache import CHECKSUM, Cache
from operadata.common.errors import InputError
from operadata.common.files import atomic_write, digest, sha256, write_text
from operadata.common.hashing import cached_hashes

KEY = digest("an entry")
DAMAGE = {
    "emptied": lambda entry: os.truncate(entry / "model/weights", 0),
    "truncated": lambda entry: os.truncate(entry / "model/weights", 3),
    "altered": lambda entry: (entry / "model/weights").write_text("WEIGHTS"),
    "file missing": lambda entry: (entry / "marker").unlink(),
    "file added": lambda entry: (entry / "extra").touch(),
    "checksum emptied": lambda entry: os.truncate(entry / CHECKSUM, 0),
    "checksum missing": lambda entry: (entry / CHECKSUM).unlink(),
    "replaced by a file": lambda entry: (shutil.rmtree(entry), entry.touch()),
}


def build(folder):
    write_text(folder / "model/weights", "weights")
    (folder / "marker").touch()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    cache = Cache(tmp_path)
    entry = cache.get_or_build(KEY, build)
    assert cache.get_or_build(KEY, lambda _: pytest.fail("it was built again")) == entry
    DAMAGE[damage](entry)
    assert cache.get(KEY) is None
    with pytest.raises(InputError, match="damaged"):
        cache.require(KEY)
    assert (cache.get_or_build(KEY, build) / "model/weights").read_text() == "weights"
    assert sorted(path.name for path in cache.require(KEY).iterdir()) == [CHECKSUM, "marker", "model"]


def test_a_shared_lock_keeps_a_writer_out_until_its_last_holder_leaves(tmp_path):
    def take(shared):
        return scratch.locked(tmp_path / "lock", wait=False, shared=shared)

    with take(shared=True):
        with take(shared=True):
            pass
        with pytest.raises(BlockingIOError), take(shared=False):
            pass
    with take(shared=False), pytest.raises(BlockingIOError), take(shared=True):
        pass
    assert not any(tmp_path.iterdir())


def test_a_failed_build_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        Cache(tmp_path).get_or_build(KEY, lambda folder: (build(folder), 1 / 0))
    assert [path.name for path in tmp_path.rglob("*")] == [KEY[:2]]


@pytest.mark.integration
def test_concurrent_users_build_each_entry_once(tmp_path):
    built = []

    def use(number):
        key = digest(number // 8)
        entry = Cache(tmp_path).get_or_build(key, lambda folder: (built.append(key), build(folder)))
        write_text(tmp_path / "shared", str(number))
        return (entry / "model/weights").read_text()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(use, range(160))) == {"weights"}
    assert len(built) == len(set(built)) == 20
    assert not [*tmp_path.rglob(".partial*"), *tmp_path.rglob("*.lock")]


@pytest.fixture
def writer(tmp_path):
    """Another process, stopped half way through a write."""
    code = """import pathlib, sys
from operadata.common.files import atomic_write
with atomic_write(pathlib.Path(sys.argv[1], "theirs")) as path:
    path.write_text("half")
    print(flush=True)
    input()"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as it:
        it.stdout.readline()
        yield it
        it.kill()


def test_a_live_write_is_kept_and_a_killed_one_is_removed(tmp_path, writer):
    write_text(tmp_path / "ours", "first")
    assert len(list(tmp_path.rglob("theirs"))) == 1
    writer.kill()
    writer.wait()
    write_text(tmp_path / "ours", "second")
    assert [path.name for path in tmp_path.iterdir()] == ["ours"]


def test_another_machines_folder_is_removed_only_when_old(tmp_path, writer, monkeypatch):
    writer.kill()
    writer.wait()
    monkeypatch.setattr("socket.gethostname", lambda: "another node")
    scratch.remove_abandoned(tmp_path)
    assert list(tmp_path.rglob("theirs"))
    monkeypatch.setattr(scratch, "OTHER_HOST_GRACE_S", -1)
    scratch.remove_abandoned(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    write_text(tmp_path / "out/old", "old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "out") as folder:
        build(folder)
        raise KeyboardInterrupt
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "out"]
    with atomic_write(tmp_path / "out") as folder:
        write_text(folder / "new", "new")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out"]


def test_an_emptied_memo_of_hashes_is_rebuilt(tmp_path):
    write_text(tmp_path / "file", "text")
    (tmp_path / "memo").touch()
    assert cached_hashes(["file"], tmp_path, tmp_path / "memo") == {"file": sha256(tmp_path / "file")}
