from types import SimpleNamespace

import pytest

from operadata.rendering import performance
from tests.forging.studio import FRAMES


@pytest.fixture(scope="package")
def singer():
    take = performance("plain", 0, 2, FRAMES / 25)
    images, keypoints = zip(*take.frames(), strict=True)
    return SimpleNamespace(images=images, keypoints=dict(enumerate(keypoints)), sound=take.sound)
