import pytest

from operadata.common import workers
from tests.operadata.datasets import make_dataset


class InlinePool:
    """Runs each task in the test's own process."""

    size, ended = 1, None

    def has_room(self):
        return self.ended is None

    def submit(self, position, task):
        self.ended = position, task.run()

    def wait(self):
        ended, self.ended = self.ended, None
        return ended

    def close(self):
        pass


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(workers, "RETRY_DELAYS_S", (0,))


@pytest.fixture
def in_process(monkeypatch, quick_retries):
    """For tests that are not about workers, which take a second to start."""
    monkeypatch.setattr(workers, "LocalPool", lambda devices: InlinePool())


@pytest.fixture
def folder(tmp_path):
    return make_dataset(tmp_path / "opera")


@pytest.fixture(params=["cascade", "insightface"])
def models(request):
    """Each detector in turn: None stands for the cascade."""
    return request.getfixturevalue("shared") / "face-models" if request.param == "insightface" else None
