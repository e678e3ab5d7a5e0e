import pytest


@pytest.fixture(params=["cascade", "insightface"])
def models(request):
    """Each detector in turn: None stands for the cascade."""
    return request.getfixturevalue("shared") / "face-models" if request.param == "insightface" else None
