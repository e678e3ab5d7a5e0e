"""`sadtalker`: the user's checkout of OpenTalker/SadTalker, run on a portrait cut from the most frontal frame."""

import re

from operadata.common.errors import ClipError, TransientError
from operadata.faces.tracking import NO_FACE
from operadata.forgers.animating import FaceStill, frontal_frames
from operadata.forgers.generator_io import PORTRAIT, VOICE, prepare
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.media.images import to_png

RESULTS = "results"
ATTEMPTS = 3
FOUND_NO_FACE = re.compile(r"No facial landmarks|can not detect the landmark|bboxes = bboxes\[0\]|Can't get the coeffs")
"""SadTalker wants a face of confidence 0.97, in the portrait and again in its own crop. These say that it has none."""


def forge(inputs: ForgerInput) -> Frames:
    """Animates a portrait, and tries another if SadTalker finds no face in it."""
    program = prepare(inputs)
    # SadTalker looks for its face models under the working directory, and would download them for every clip.
    if (models := program.installation.checkout / "gfpgan").is_dir():
        (program.scratch / "gfpgan").symlink_to(models)
    files = ["--source_image", PORTRAIT, "--driven_audio", VOICE, "--result_dir", RESULTS]
    arguments = ["--checkpoint_dir", str(program.installation.checkpoint), *files, "--preprocess", "full", "--still"]
    frames = frontal_frames(inputs.track, ATTEMPTS)
    for frame in frames:
        still = FaceStill(inputs, frame)
        (program.scratch / PORTRAIT).write_bytes(to_png(still.picture))
        try:
            program.run_script(arguments)
            return still.pasted_back(max((program.scratch / RESULTS).glob("*.mp4"), default=None))
        except TransientError:
            if not FOUND_NO_FACE.search(program.output()):
                raise
    raise ClipError(NO_FACE, f"SadTalker found none in the {len(frames)} most frontal frames")
