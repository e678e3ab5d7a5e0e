import pytest

from assets.planning.feasibility import refuse_impossible
from operadata.clips import FAKE, REAL, Clip
from operadata.common.errors import InputError
from tests.assets.planning.studies import RENDERED, graph_of


def people(count, labels=(REAL, FAKE)):
    return [Clip(f"{n}-{label}.mp4", f"{n}-{label}.mp4", label, f"p{n}") for n in range(count) for label in labels]


def refuse(graph):
    refuse_impossible(graph, list(graph.stages))


def test_too_few_rendered_people_are_refused_before_rendering(tmp_path):
    refuse(graph_of(tmp_path, protocols={"main": {"split": {"folds": 6}}}))
    graph = graph_of(tmp_path, protocols={"main": {"split": {"folds": 7}}})
    with pytest.raises(InputError, match="singers: protocol main needs at least 7 separate identities, but has 6"):
        refuse(graph)
    refuse_impossible(graph, graph.with_ancestors(["extract-singers"]))


def test_a_correction_may_supply_the_missing_person(tmp_path):
    graph = graph_of(tmp_path, {"own": people(2)}, datasets={"own": {"layout": "folders"}})
    with pytest.raises(InputError, match="but has 2"):
        refuse(graph)
    (tmp_path / "corrections.csv").write_text("kind,dataset,name,other\nshows,own,0-0.mp4,p2\n")
    refuse(graph)


def test_supervised_recipes_need_fakes_and_all_recipes_need_reals(tmp_path):
    reals = {"singers": RENDERED | {"forge": []}}
    with pytest.raises(InputError, match="singers: there are no fakes to train main-one, main-two on"):
        refuse(graph_of(tmp_path, datasets=reals))
    one_class = {"recipes": {"one": {"detector": "sdda"}, "two": {"detector": "ae-cnn"}}}
    refuse(graph_of(tmp_path, datasets=reals, **one_class))
    with pytest.raises(InputError, match="own: there are no real clips"):
        refuse(graph_of(tmp_path, {"own": people(5, [FAKE])}, datasets={"own": {"layout": "folders"}}, **one_class))


def test_borrowed_fakes_count(tmp_path):
    datasets = {"own": {"layout": "folders", "fakes_from": "other"}, "other": {"layout": "folders", "role": "test"}}
    refuse(graph_of(tmp_path, {"own": people(4, [REAL]), "other": people(2)}, datasets=datasets))
