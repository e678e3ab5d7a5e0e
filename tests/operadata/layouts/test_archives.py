import tarfile

import pytest

from operadata.clips import FAKE, Clip, Listing
from operadata.layouts.archives import members
from tests.operadata.layouts.trees import put_tar

NAMES = ["./1/a.png", f"1/{'long' * 30}/b.png", "1/梅.png", "1/._a.png", "/etc/c.png", "1/../../d.png"]


def write(path):
    path.write_bytes(b"x" * 700)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, tarfile.USTAR_FORMAT])
def test_members_are_listed_in_any_tar_format_without_unsafe_paths(tmp_path, mode, format):
    put_tar(tmp_path / "1.tar.gz", NAMES, write, mode, format)
    listing = Listing()
    assert members(tmp_path, "1.tar.gz", FAKE, listing) == ["1/a.png", *NAMES[1:3]]
    assert "point outside it: 2" in listing.notes[0]


def test_a_plain_archive_is_listed_without_the_slow_reader(tmp_path, monkeypatch):
    put_tar(tmp_path / "1.tar", NAMES, write)
    monkeypatch.delattr(tarfile, "open")
    assert len(members(tmp_path, "1.tar", FAKE, Listing())) == 3


@pytest.mark.parametrize(("mode", "kept"), [("w", 0), ("w", 800), ("w", 1536), ("w", 1600), ("w:gz", 150)])
def test_a_truncated_archive_is_rejected(tmp_path, mode, kept):
    file = put_tar(tmp_path / "1.tar", NAMES, write, mode)
    file.write_bytes(file.read_bytes()[:kept])
    listing = Listing()
    assert members(tmp_path, "1.tar", FAKE, listing) == []
    assert listing.clips == [Clip("1.tar", "1.tar", FAKE, problem="broken archive")]
