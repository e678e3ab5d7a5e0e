"""`wav2lip`: the user's checkout of Rudrabha/Wav2Lip, run on a window that follows the face."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from operadata.faces.geometry import warp
from operadata.forgers.generator_io import VOICE, read_result, window, write_voice
from operadata.forgers.inputs import ForgerInput
from operadata.forgers.painting import FaceFrame, paste
from operadata.forgers.track import Track
from operadata.media.writer import write_video

FACE, RESULT = "face.mp4", "result.mp4"
NEAR_LOSSLESS = 4
MARGIN = 1.5
MAX_PIXELS = 512
"""Wav2Lip holds every frame in memory, and reduces the face to 96 px anyway."""
CHIN = 0.06
"""Added below the box, in face sizes, as Wav2Lip pads its own detector's."""
SMOOTHING = 5
"""The frames over which Wav2Lip averages its own boxes."""


def forge(inputs: ForgerInput) -> Iterator[FaceFrame]:
    """Gives Wav2Lip a video centred on the face, so that one `--box` can replace its own face detector."""
    program = inputs.program
    assert program is not None and inputs.sound is not None
    boxes = _smoothed_boxes(inputs.track)
    centres, extents = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    sides = MARGIN * extents.max(axis=1)
    pixels = int(np.clip(np.median(sides), 32, MAX_PIXELS)) // 2 * 2
    wide, high = np.median(extents / sides[:, None], axis=0) / 2
    box = [round((0.5 + offset) * pixels) for offset in (-high, high + CHIN / MARGIN, -wide, wide)]

    def matrices() -> Iterator[np.ndarray]:
        return (window(centre, side, pixels) for centre, side in zip(centres, sides, strict=True))

    cuts = (warp(image, matrix, pixels) for (image, _), matrix in zip(inputs.frames(), matrices(), strict=True))
    write_video(program.scratch / FACE, cuts, None, NEAR_LOSSLESS)
    write_voice(program, inputs.sound)
    (program.scratch / "temp").mkdir()
    files = ["--face", FACE, "--audio", VOICE, "--outfile", RESULT]
    program.run(["--checkpoint_path", str(program.installation.checkpoint), *files, "--box", *map(str, box)])

    mask = np.zeros((pixels, pixels), np.float32)
    mask[box[0] : box[1], box[2] : box[3]] = 1
    pictures = read_result(program, program.scratch / RESULT, len(boxes), pixels)
    for (image, face), picture, matrix in zip(inputs.frames(), pictures, matrices(), strict=True):
        yield paste(image, picture, mask, matrix), face


def _smoothed_boxes(track: Track) -> np.ndarray:
    """Returns a box for every frame, with gaps interpolated and jitter averaged out."""
    frames, seen = np.arange(len(track.boxes)), track.seen
    filled = np.column_stack([np.interp(frames, frames[seen], edge[seen]) for edge in track.boxes.T])
    return uniform_filter1d(filled, SMOOTHING, axis=0, mode="nearest")
