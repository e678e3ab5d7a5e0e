"""Any other generator, which params.yaml declares as a command."""

import shlex
from pathlib import PurePath

from operadata.forgers.animating import FaceStill, frontal_frames
from operadata.forgers.dubbing import FaceWindow
from operadata.forgers.generator_io import FACE, PORTRAIT, VOICE, prepare
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.forgers.program import LOG, Program
from operadata.media.images import to_png
from operadata.media.writer import write_video
from operadata.settings import PLACEHOLDER

MARGIN, MAX_PIXELS = 2.0, 1024
"""The generator looks for the face itself, so it needs the whole head."""
NEAR_LOSSLESS = 4
WORK_FOLDERS = ("temp", "tmp", "results", "outputs")


def forge(inputs: ForgerInput) -> Frames:
    """Gives the command the sound, and a video of the face or a portrait of it."""
    program = prepare(inputs)
    generator = program.installation.generator
    given: FaceWindow | FaceStill
    if "portrait" in generator.placeholders:
        given = FaceStill(inputs, frontal_frames(inputs.track, 1)[0])
        (program.scratch / PORTRAIT).write_bytes(to_png(given.picture))
    else:
        given = FaceWindow(inputs, MARGIN, MAX_PIXELS)
        write_video(program.scratch / FACE, given.cuts(), None, NEAR_LOSSLESS)
    values = {"video": FACE, "portrait": PORTRAIT, "audio": VOICE, "output": generator.output}
    values["checkpoint"] = str(program.installation.checkpoint)

    def filled(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: values[match[1]], text)

    for name, text in generator.files.items():
        (program.scratch / name).write_text(filled(text), encoding="utf-8")
    (output := program.scratch / generator.output).parent.mkdir(parents=True, exist_ok=True)
    _link_checkout(program, PurePath(generator.output).parts[0])
    _, *arguments = shlex.split(generator.command)
    program.run([str(program.installation.program), *map(filled, arguments)])
    return given.pasted_back(output)


def _link_checkout(program: Program, output: str) -> None:
    """Makes the scratch folder look like the checkout, so that relative paths work and parallel runs do not clash.

    Whatever a run by hand may have left there is not linked: it would be overwritten, or taken for the result.
    """
    for path in program.installation.checkout.iterdir():
        link = program.scratch / path.name
        if path.name not in (*WORK_FOLDERS, LOG, output) and not link.exists():
            link.symlink_to(path)
