"""The `papers` section, and the study's other optional sections."""

import pytest

from assets.study.params_file import check_study
from operabench.commands.init import TEMPLATES
from operadata.common.errors import InputError
from tests.workspaces import TINY, template


@pytest.mark.parametrize("name", ["quick", "paper"])
def test_each_declared_row_has_the_parameters_that_its_label_says(name):
    study = check_study(template(name), TEMPLATES)
    han, sdda, recipes = study.papers.han, study.papers.sdda, study.recipes
    parts = {row: (recipes[name].augment, recipes[name].adversarial_weight > 0) for row, name in han.training.items()}
    assert parts == {"neither": (False, False), "augmented": (True, False), "pgd": (False, True), "both": (True, True)}
    assert ["+".join(recipes[name].reads).title() for name in han.modalities.values()] == list(han.modalities)
    assert [recipes[name].without for name in sdda.ablations.values()] == ["frequency", "lsd", "gpd", "lrd", "tcd"]
    assert [recipes[name].one_class for name in sdda.baselines.values()] == [True] * 13
    assert not any(recipes[name].one_class for name in sdda.supervised.values())
    assert recipes[sdda.untrained].epochs == 0


@pytest.mark.parametrize(
    ("papers", "message"),
    [
        ({"han": {"plain": "three"}}, "papers.han.plain: the recipe 'three' is not one of: one, two"),
        ({"sdda": {"baselines": {"AE": "three"}}}, "papers.sdda.baselines: the recipe 'three'"),
        ({"sdda": {"alphas": ["one"]}}, "papers.sdda.alphas: the recipe 'one'"),
        ({"han": {"modalities": {"Sound": "one"}}}, "papers.han.modalities.Sound: it should be 'Visual'"),
    ],
)
def test_a_wrong_row_is_refused(papers, message):
    with pytest.raises(InputError, match=message):
        check_study(TINY | {"papers": papers}, TEMPLATES)


def test_a_study_without_conditions_scores_only_clean_crops():
    study = check_study({key: TINY[key] for key in TINY if key not in ("conditions", "ablations")}, TEMPLATES)
    assert study.conditions.perturbed("main", "one", study.recipes["one"]) == []
    assert study.ablations == {}
