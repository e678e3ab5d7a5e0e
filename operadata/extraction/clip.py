"""Extracts one clip's rows for every table."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from operadata.clips import Clip
from operadata.extraction import cues
from operadata.extraction.audio import log_mel, standardised
from operadata.extraction.job import Extraction
from operadata.extraction.motion import MOUTH, Motion
from operadata.extraction.pictures import PersonCrops, main_person
from operadata.media.footage import Footage, check_not_truncated, open_footage
from operadata.media.images import to_png
from operadata.media.recompressed import recompressed
from operadata.media.sound import is_silent, onset, read_sound
from operadata.media.timeline import Passage
from operadata.media.video import Video
from operadata.media.writer import SAMPLE_RATE

Rows = dict[str, list[dict[str, Any]]]
"""Rows by table name, without the columns that name the clip."""


def extract_clip(clip: Clip, root: Path, job: Extraction) -> Rows:
    """Returns the clip's rows, or raises `ClipError`. `clip.built`, or else `clip.path`, is relative to `root`."""
    footage, size, whole, passage = open_clip(clip, root)
    check_not_truncated(footage, None if clip.built else clip.end_s)
    with recompressed(footage, whole.indices.tolist(), job.crf) if job.crf else nullcontext(footage) as decoded:
        pictures = main_person(clip, root, decoded, whole, passage, job)
    if len(pictures.rows()) < pictures.needed:
        raise pictures.shortfall()
    rows = person_rows(footage, whole, pictures, job)
    columns = {
        "codec": footage.codec,
        "width": footage.width,
        "height": footage.height,
        "fps": len(whole.indices) / whole.duration_s if isinstance(footage, Video) else None,
        "n_frames": len(whole.indices),
        "duration_s": whole.duration_s if isinstance(footage, Video) else None,
        "bytes_per_frame": size / len(footage.times),
    }
    return rows | {"clips": [columns | rows["clips"][0]]}


def open_clip(clip: Clip, root: Path) -> tuple[Footage, int, Passage, Passage]:
    """Returns the footage, its size in bytes, the clip's passage, and the trimmed passage that crops come from."""
    footage, size = open_footage(root / clip.built) if clip.built else open_footage(root / clip.path, clip.member)
    whole = Passage.of(footage.times) if clip.built else Passage.of(footage.times, clip.start_s, clip.end_s)
    # A built clip was trimmed when it was written, and a folder of frames is never trimmed.
    return footage, size, whole, whole.trimmed() if isinstance(footage, Video) and not clip.built else whole


def person_rows(footage: Footage, whole: Passage, pictures: PersonCrops, job: Extraction) -> Rows:
    """Returns one person's rows. The row of `clips` has only the audio columns."""
    crops, windows = pictures.rows(), [pictures.windows[start] for start in sorted(pictures.windows)]
    windows = [pair for pair in windows if any(pair[0].holds(crop["time_s"]) for crop in crops)]
    sound, sound_cues, audio = (
        _read_audio(footage, whole, windows) if any(s.windows for s in job.samplings) else NOT_READ
    )
    return {
        "clips": [sound],
        "frames": crops,
        "audio": audio,
        "motion": [_motion_row(window, motion) for window, motion in windows if motion],
        "cues": [pictures.cues.row() | sound_cues],
        "rejects": [{"frame_index": index, "reason": reason} for index, reason in sorted(pictures.rejects.items())],
    }


AudioRows = tuple[dict[str, Any], dict[str, Any], list[dict[str, Any]]]
NOT_READ: AudioRows = {"audio": "not read"}, {}, []


def _read_audio(footage: Footage, whole: Passage, windows: Sequence[tuple[Passage, Motion | None]]) -> AudioRows:
    """Returns the audio columns of `clips`, the audio columns of `cues`, and the rows of `audio`."""
    spans = [(whole.start_s, min(whole.start_s + 1, whole.end_s)), *((w.start_s, w.end_s) for w, _ in windows)]
    sound = read_sound(footage, spans) if isinstance(footage, Video) else None
    if sound is None:
        return {"audio": "missing"}, {}, []
    columns = {"audio_codec": sound.codec, "sample_rate": sound.sample_rate, "channels": sound.channels}
    first_second, *waveforms = sound.spans
    audio_cues: dict[str, Any] = {"leading_silence_s": onset(first_second) / SAMPLE_RATE}
    audible = [(*pair, log_mel(wave)) for pair, wave in zip(windows, waveforms, strict=True) if not is_silent(wave)]
    audible = [(window, motion, mel) for window, motion, mel in audible if mel[1].any()]
    if not audible:
        return columns | {"audio": "silent" if is_silent(first_second) else "present"}, audio_cues, []
    mels = [mel for _, _, mel in audible]
    audio_cues["spectrum"] = cues.spectrum(mels)
    audio_cues["audio_lag_s"] = cues.audio_lag_s([(mel, motion) for _, motion, (mel, _) in audible if motion])
    rows = [
        {"start_s": round(window.start_s, 6), "log_mel": scaled.astype(np.float32).ravel(), "mask": mask}
        for (window, _, (_, mask)), scaled in zip(audible, standardised(mels), strict=True)
    ]
    return columns | {"audio": "present"}, audio_cues, rows


def _motion_row(window: Passage, motion: Motion) -> dict[str, Any]:
    return {
        "start_s": round(window.start_s, 6),
        "mouths": to_png(np.vstack(list(motion.faces[MOUTH]))),
        "faces": to_png(np.vstack(list(motion.faces))),
        "features": motion.features.ravel(),
        "mask": motion.mask,
    }
