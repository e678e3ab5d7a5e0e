import pytest

from operadata.clips import Clip
from operadata.common.errors import InputError
from operadata.identities.feasibility import split_obstacle
from operadata.identities.splits import split_protocol
from operadata.settings import SplitSettings
from tests.operadata.identities.studies import group, listed, with_groups


def listing(people, **columns):
    return [Clip(f"{n}/{take}", "", 0, f"p{n}", **columns) for n in range(people) for take in range(2)]


@pytest.mark.parametrize(("role", "enough", "too_few"), [("target", 5, 4), ("pretrain", 3, 1)])
def test_the_listing_predicts_whether_the_split_succeeds(tmp_path, role, enough, too_few):
    def split(clips):
        tables = with_groups(tmp_path, group(tmp_path, d=listed(clips)))
        split_protocol("p", SplitSettings(), {"d": role}, tables, None)

    assert split_obstacle("d", "p", listing(enough), role, SplitSettings()) is None
    split(listing(enough))
    assert f"at least {enough} separate" in split_obstacle("d", "p", listing(too_few), role, SplitSettings())
    with pytest.raises(InputError, match=f"at least {enough}"):
        split(listing(too_few))


def test_only_a_certain_failure_is_refused():
    def refused(clips, kind="strict", new_names=0):
        return split_obstacle("d", "p", clips, "target", SplitSettings(kind=kind), new_names) is not None

    assert refused(listing(9, origin="one show")) and refused(listing(9, problem="file missing"))
    gala = [Clip(str(n), "gala.mp4", 0, f"p{n}") for n in range(9)]
    assert not refused(gala)
    assert "but has 1 (gala.mp4)" in split_obstacle("d", "p", gala, "target", SplitSettings(), whole=True)
    assert refused(listing(2), "official") and not refused(listing(2, split="train"), "official")
    assert not refused([Clip(str(n), "", 0) for n in range(5)]) and not refused(listing(4), new_names=1)
