import pytest

from tests.auditing.datasets import make_dataset


@pytest.fixture
def folder(tmp_path):
    return make_dataset(tmp_path / "opera")
