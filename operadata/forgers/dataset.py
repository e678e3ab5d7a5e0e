"""Turning a dataset's clips into the folder of transcodes and fakes that extraction reads."""

import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

from operadata.clips import FAKE, REAL, Clip, is_still
from operadata.common.cache import Cache
from operadata.common.clip_cache import build_entries
from operadata.common.errors import ClipError, InputError
from operadata.common.files import atomic_write, sha256, write_json
from operadata.common.pool import Devices
from operadata.common.progress import say
from operadata.common.reuse import KEYS
from operadata.common.spreadsheets import csv_text
from operadata.forgers.clip import HAS_SOUND, KEYPOINTS, LEFT_OUT, POSITION, STILL, VIDEO, build
from operadata.forgers.job import ForgeTask, Forging
from operadata.forgers.naming import VIDEOS, built_stem
from operadata.forgers.registry import forger_names, is_external
from operadata.forgers.reuse import describe_entry, restore_entries
from operadata.layouts.exclusions import Exclusions
from operadata.layouts.inventory import CLIP_LIST, inventory_text

LEFT_OUT_LIST = "left-out.csv"
MAX_SAME_FAILURES = 3
"""A generator that fails in the same way on so many clips in a row is broken, and the rest are not tried."""

Build = Callable[[ForgeTask, Path], None]


def forge_dataset(
    clips: Sequence[Clip],
    root: Path,
    out: Path,
    cache: Path,
    job: Forging,
    exclusions: Exclusions,
    earlier: Sequence[Path] = (),
    on_devices: Callable[[Build], tuple[Devices, Build]] = lambda work: (Devices(), work),
) -> list[Clip]:
    """Writes `out/videos/`, and returns the clips that its `clips.csv` lists. The clips must carry their hashes.

    `earlier` lists the `out` folders of earlier runs. A file that one of them holds needs no footage or generator.
    `on_devices` returns the workers for external generators, and wraps their work so that it holds a device.
    """
    _check(clips, job)
    clips = sorted(clips, key=attrgetter("clip_id"))
    entries = Cache(cache)
    tasks = {clip.clip_id: ForgeTask(clip, root, entries, job) for clip in clips if not exclusions.problem_of(clip)}
    restore = partial(restore_entries, earlier)
    failures, transcoded = build_entries(entries, tasks, build, "transcoding", restore=restore)

    reals = [clip for clip in clips if clip.label == REAL]
    drivers = {}
    if job.settings.voice == "other":
        built = [clip for clip in reals if clip.clip_id in tasks]
        drivers = _choose_drivers([c for c in built if (entries.require(tasks[c.clip_id].key) / HAS_SOUND).exists()])
    fakes, forgeries = [], {}
    for forger in dict.fromkeys(job.forgers):
        for real in reals:
            task = ForgeTask(real, root, entries, job, forger, drivers.get(real.clip_id))
            fakes.append(fake := _fake_record(task))
            if error := exclusions.problem_of(real) or failures.get(real.clip_id):
                failures[fake.clip_id] = ClipError("real clip unusable", error.reason)
            elif not exclusions.problem_of(fake):
                forgeries[fake.clip_id] = task
    built_in = {name: task for name, task in forgeries.items() if not task.external}
    unforged, forged = build_entries(entries, built_in, build, "forging", restore=restore)
    failures |= unforged
    for forger in filter(is_external, dict.fromkeys(job.forgers)):
        devices, work = on_devices(build)
        own_tasks = {name: task for name, task in forgeries.items() if task.forger == forger}
        unforged, generated = build_entries(entries, own_tasks, work, forger, devices, restore, MAX_SAME_FAILURES)
        failures, forged = failures | unforged, forged + generated
    tasks |= forgeries
    say(f"{transcoded} clips transcoded and {forged} fakes made, the rest reused")

    with atomic_write(out / VIDEOS) as folder:
        folder.mkdir()
        listed = []
        records = {
            task.key: {"reject": [error.reason, error.detail]}
            for clip_id, task in tasks.items()
            if (error := failures.get(clip_id))
        }
        for clip in sorted([*clips, *fakes], key=attrgetter("clip_id")):
            if clip.clip_id in failures:
                clip = replace(clip, problem=str(failures[clip.clip_id]))
            elif own := tasks.get(clip.clip_id):
                clip, records[own.key] = _copy_from_cache(clip, own, folder)
            listed.append(clip)
        _write_left_out(folder, {name: records[task.key] for name, task in tasks.items()})
        (folder / CLIP_LIST).write_bytes(inventory_text(listed).encode())
        write_json(folder / KEYS, records)
    return listed


def _check(clips: Sequence[Clip], job: Forging) -> None:
    if unhashed := [clip.clip_id for clip in clips if not clip.sha256 and not clip.problem]:
        raise ValueError(f"{unhashed[0]} has no hash, and built files are kept by hash")
    taken = {clip.clip_id for clip in clips}
    for name in job.forgers:
        if name not in (known := forger_names(job.generators)):
            raise InputError(f"No forger is called {name!r}. The forgers are {', '.join(known)}.")
        if is_external(name) and name not in job.generators:
            raise InputError(f"{name} runs from your own checkout. Describe it under `generators.{name}`.")
        if clashes := taken & {f"{name}/{clip.clip_id}" for clip in clips if clip.label == REAL}:
            raise InputError(f"{min(clashes)} is in the dataset already. Rename it, or do not forge with {name}.")


def _choose_drivers(clips: Sequence[Clip]) -> dict[str, Clip]:
    """Maps each `clip_id` to the next clip of the same identity and published split, whose sound drives its fakes."""
    people = defaultdict(list)
    for clip in clips:
        if clip.identity:
            people[clip.identity, clip.split].append(clip)
    drivers = {}
    for own_clips in people.values():
        if len(own_clips) > 1:
            for clip, following in pairwise([*own_clips, own_clips[0]]):
                drivers[clip.clip_id] = following
    return drivers


def _fake_record(task: ForgeTask) -> Clip:
    """Returns the fake's record, before its file exists."""
    real = task.clip
    still = is_still(real.member or real.path)
    return Clip(
        clip_id=f"{task.forger}/{real.clip_id}",
        path=f"{VIDEOS}/{built_stem(real, task.forger)}{'.jpg' if still else '.mp4'}",
        label=FAKE,
        identity=real.identity,
        method=task.forger,
        source=real.clip_id,
        origin=real.origin,
        split=real.split,
        face_x=real.face_x,
        face_y=real.face_y,
        face_size=real.face_size,
        cropped=real.cropped,
        driver=(task.driver or real).clip_id,
    )


def _copy_from_cache(clip: Clip, task: ForgeTask, folder: Path) -> tuple[Clip, dict[str, Any]]:
    """Copies a clip's files and returns it with its entry's record. A link would let an edit damage the cache."""
    stem, entry = built_stem(task.clip, task.forger), task.cache.require(task.key)

    def place(name: str, suffix: str) -> tuple[str, str]:
        target = folder / f"{stem}{suffix}"
        target.parent.mkdir(exist_ok=True)
        return f"{VIDEOS}/{stem}{suffix}", sha256(shutil.copyfile(entry / name, target))

    built, built_sha256 = place(STILL, ".jpg") if (entry / STILL).exists() else place(VIDEO, ".mp4")
    keypoints, keypoints_sha256 = place(KEYPOINTS, ".keypoints.csv") if (entry / KEYPOINTS).exists() else ("", "")
    clip = replace(clip, built=built, built_sha256=built_sha256, keypoints=keypoints, keypoints_sha256=keypoints_sha256)
    if task.forger:
        clip = replace(clip, path=built, sha256=built_sha256)
    if (entry / POSITION).exists():
        clip = replace(clip, **json.loads((entry / POSITION).read_bytes()))
    return clip, describe_entry(entry, clip)


def _write_left_out(folder: Path, records: Mapping[str, Mapping[str, Any]]) -> None:
    """Lists the stretches that were cut from each real clip and its fakes, and says how long they are."""
    rows: list[list[Any]] = [
        [clip_id, *gap] for clip_id, record in records.items() for gap in json.loads(record.get(LEFT_OUT, "[]"))
    ]
    (folder / LEFT_OUT_LIST).write_bytes(csv_text(["clip_id", "start_s", "end_s", "reason"], rows).encode())
    seconds = defaultdict[str, float](float)
    for _, start_s, end_s, reason in rows:
        seconds[reason] += end_s - start_s
    if seconds:
        totals = ", ".join(f"{total:.1f} s ({reason})" for reason, total in sorted(seconds.items()))
        say(f"left out of both real clips and fakes: {totals}; see {VIDEOS}/{LEFT_OUT_LIST}")
