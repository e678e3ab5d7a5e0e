"""Training budgets."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from detectors.engine import training
from tests.detectors.training import recipe_of, same_weights, trained


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(1, 50), st.integers(1, 10**6))
def test_updates_are_divided_evenly_whatever_the_dataset(updates, validations, crops):
    parts = recipe_of("mesonet", updates=updates, validations=validations).updates_per_epoch(crops)
    assert sum(parts) == updates and len(parts) == min(updates, validations)
    assert not parts or max(parts) - min(parts) <= 1


@pytest.mark.parametrize("other", [{"epochs": 3}, {"epoch_size": 64}])
def test_two_budgets_are_refused(other):
    with pytest.raises(ValidationError, match="give one budget or the other"):
        recipe_of("mesonet", updates=5, **other)


def test_a_budget_in_updates_equals_the_same_budget_in_epochs(data):
    by_updates, facts = trained(data, "mesonet", updates=6, validations=3)
    assert [row["updates"] for row in facts["history"]] == [2, 4, 6]
    assert same_weights(by_updates, trained(data, "mesonet", epochs=3, epoch_size=16)[0])


def test_epochs_are_compared_on_one_fixed_sample_and_thresholds_use_every_crop(data):
    with mock.patch.object(training, "score_crops", wraps=training.score_crops) as score:
        trained(data, "mesonet", updates=2, validation_crops=10)
    first, second, final = (call.args[1].rows for call in score.call_args_list)
    assert first.equals(second) and first["label"].value_counts().tolist() == [5, 5]
    assert final.equals(data.val.rows)
