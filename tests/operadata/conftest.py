import pytest

from tests.operadata.datasets import make_dataset


@pytest.fixture
def folder(tmp_path):
    return make_dataset(tmp_path / "opera")


@pytest.fixture(params=["cascade", "insightface"])
def models(request):
    """Each detector in turn: None stands for the cascade."""
    return request.getfixturevalue("shared") / "face-models" if request.param == "insightface" else None
