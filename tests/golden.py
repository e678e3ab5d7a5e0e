"""Golden outputs, which fail a test when behaviour changes while its declared version stays."""

import json

import numpy as np
import pytest


def check_golden(file, name, version, values, rel=2e-3, abs=1e-4):
    """Compares `values` with those stored under `name`. A new version stores new ones, and fails once to say so."""
    stored = json.loads(file.read_text()) if file.exists() else {}
    new = json.loads(json.dumps({"version": version, "values": values}))
    if stored.get(name, {}).get("version") != new["version"]:
        file.write_text(json.dumps(stored | {name: new}, indent=1, sort_keys=True) + "\n")
        pytest.fail(f"{name} has a new version, so its outputs were stored in {file.name}. Commit that file.")
    expected = stored[name]["values"]
    assert new["values"].keys() == expected.keys()
    for key, value in new["values"].items():
        wanted = expected[key] if isinstance(value, str) else pytest.approx(expected[key], rel=rel, abs=abs)
        assert value == wanted, f"{name} changed in `{key}`: raise its version"


def moments(arrays):
    """Returns a few numbers that notice a change in the values or their order, but not a change in rounding."""
    values = np.nan_to_num(np.concatenate([np.ravel(array).astype(float) for array in arrays]))
    weighted = values * np.linspace(0, 2, len(values))
    figures = values.mean(), values.std(), np.abs(np.diff(values)).mean(), weighted.mean()
    return [len(values), *(float(f"{figure:.6g}") for figure in figures)]
