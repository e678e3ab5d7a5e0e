"""`sadtalker`: the user's checkout of OpenTalker/SadTalker, run on a portrait cut from the first usable frame."""

from collections.abc import Iterator

import numpy as np

from operadata.faces.geometry import warp
from operadata.forgers.generator_io import VOICE, read_result, window, write_voice
from operadata.forgers.inputs import ForgerInput
from operadata.forgers.painting import FaceFrame, paste, ramp
from operadata.media.images import to_png

PORTRAIT, RESULTS = "portrait.png", "results"
MARGIN = 2.0
"""In face sizes: room for the head that SadTalker animates, but not for a neighbour's whole face."""


def forge(inputs: ForgerInput) -> Iterator[FaceFrame]:
    """Animates a portrait, and pastes each result back into the frame that the portrait was cut from."""
    program = inputs.program
    assert program is not None and inputs.sound is not None
    still, face = next((image, face) for image, face in inputs.frames() if face is not None)
    pixels = round(face.size * MARGIN / 2) * 2
    matrix = window(face.centre, pixels, pixels)
    (program.scratch / PORTRAIT).write_bytes(to_png(warp(still, matrix, pixels)))
    write_voice(program, inputs.sound)
    # SadTalker looks for its face models under the working directory, and would download them for every clip.
    if (models := program.installation.checkout / "gfpgan").is_dir():
        (program.scratch / "gfpgan").symlink_to(models)
    files = ["--source_image", PORTRAIT, "--driven_audio", VOICE, "--result_dir", RESULTS]
    program.run(["--checkpoint_dir", str(program.installation.checkpoint), *files, "--preprocess", "full", "--still"])

    edge = ramp(np.abs(np.linspace(-1, 1, pixels)), 1, 0.9)
    mask = np.outer(edge, edge).astype(np.float32)
    result = max((program.scratch / RESULTS).glob("*.mp4"), default=None)
    for picture in read_result(program, result, len(inputs.source.indices), pixels):
        yield paste(still, picture, mask, matrix), face
