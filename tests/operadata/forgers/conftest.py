from types import SimpleNamespace

import pytest

from sample_footage import performance
from tests.operadata.forgers.forging import FRAMES, film


@pytest.fixture(scope="package")
def singer():
    rendered = performance("plain", 0, 2, FRAMES / 25)
    images, keypoints = zip(*rendered.frames(), strict=True)
    return SimpleNamespace(images=images, keypoints=dict(enumerate(keypoints)), sound=rendered.sound)


@pytest.fixture
def song(tmp_path, singer, in_process):
    return film(tmp_path, "a song's $name.v2", singer.images, singer.sound, singer.keypoints, clip_id="song")


@pytest.fixture
def phrase(tmp_path, singer, in_process):
    """A quicker clip of 18 frames, too short to be trimmed."""
    return film(tmp_path, "phrase", singer.images[:18], singer.sound[: 18 * 640], singer.keypoints, clip_id="song")
