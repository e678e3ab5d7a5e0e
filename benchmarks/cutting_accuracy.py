"""How well `operabench cut` does on recordings of people that none of its settings was chosen on."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import PACK, SHARED, command
from benchmarks.cutting import film_all
from operadata.cutting.appearances import LIPS, read_appearances
from operadata.media.writer import FPS
from tests.operadata.cutting.recordings import programme, score


def measure(folder: Path) -> Iterator[str]:
    archive, edits = folder / "accuracy", programme(SHARED, half=1, recordings=8, shots=18, seed=3)
    film_all(archive, edits)
    command(folder, "operabench", "cut", archive, "--out", archive / "clips.csv", "--face-models", PACK)
    counts = score(edits, read_appearances(archive / "clips.csv"))
    shots = [shot for edit in edits.values() for shot in edit]
    seconds, gradual = sum(edit[-1].end for edit in edits.values()) / FPS, sum(bool(shot.after) for shot in shots)
    yield f"{len(edits)} recordings, {seconds:.0f} s, {len(shots)} shots, {gradual} dissolves and fades"
    yield (
        f"{counts['found']} of {counts['appearances']} appearances found, "
        f"and {counts['covered frames'] / counts['frames']:.1%} of their frames"
    )
    yield f"of {counts['rows']} rows, {counts['mixed']} mix two shots, and {counts['false']} are titles or wide views"
    yield (
        f"{counts['grouped']} rows grouped rightly; {counts['people']} people under {counts['names']} names, "
        f"of which {counts['shared names']} hold two people"
    )
    for truth in ("heard", "unheard", "listening"):
        yield f"lips when {truth}: " + ", ".join(
            f"{counts[truth, said]} {said}" for said in LIPS if counts[truth, said]
        )
