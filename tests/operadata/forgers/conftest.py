from types import SimpleNamespace

import pytest

from sample_footage import performance
from tests.operadata.forgers.studio import FRAMES


@pytest.fixture(scope="package")
def singer():
    take = performance("plain", 0, 2, FRAMES / 25)
    images, keypoints = zip(*take.frames(), strict=True)
    return SimpleNamespace(images=images, keypoints=dict(enumerate(keypoints)), sound=take.sound)
