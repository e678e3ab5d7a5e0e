"""`wav2lip`: the user's checkout of Rudrabha/Wav2Lip, run on a window that follows the face."""

from operadata.forgers.changes import soft_box
from operadata.forgers.dubbing import FaceWindow
from operadata.forgers.generator_io import FACE, RESULT, VOICE, prepare
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.media.writer import write_lossless

UNMUXED = "temp/result.avi"
"""The frames as Wav2Lip made them. It compresses them when it adds the sound."""
MARGIN = 1.5
MAX_PIXELS = 512
"""Wav2Lip holds every frame in memory, and reduces the face to 96 px anyway."""
CHIN = 0.06
"""Added below the box, in face sizes, as Wav2Lip pads its own detector's."""
FEATHER = 0.05


def forge(inputs: ForgerInput) -> Frames:
    """Gives Wav2Lip a video centred on the face, so that one `--box` can replace its own face detector."""
    program, window = prepare(inputs), FaceWindow(inputs, MARGIN, MAX_PIXELS)
    wide, high = window.face_extent / 2
    box = tuple(round((0.5 + offset) * window.pixels) for offset in (-high, high + CHIN / MARGIN, -wide, wide))
    write_lossless(program.scratch / FACE, window.cuts())
    unmuxed = program.scratch / UNMUXED
    unmuxed.parent.mkdir()
    files = ["--face", FACE, "--audio", VOICE, "--outfile", RESULT]
    program.run_script(["--checkpoint_path", str(program.installation.checkpoint), *files, "--box", *map(str, box)])
    result = unmuxed if unmuxed.exists() else program.scratch / RESULT
    return window.pasted_back(result, soft_box(window.pixels, box, FEATHER))
