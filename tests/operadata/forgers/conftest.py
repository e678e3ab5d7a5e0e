from types import SimpleNamespace

import pytest

from sample_footage import performance
from tests.operadata.forgers.forging import FRAMES


@pytest.fixture(scope="package")
def singer():
    rendered = performance("plain", 0, 2, FRAMES / 25)
    images, keypoints = zip(*rendered.frames(), strict=True)
    return SimpleNamespace(images=images, keypoints=dict(enumerate(keypoints)), sound=rendered.sound)
