"""Turning a dataset's clips into the folder of transcodes and fakes that extraction reads."""

import json
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from operadata.clips import FAKE, REAL, Clip, is_still
from operadata.common.cache import Cache
from operadata.common.clip_cache import build_entries
from operadata.common.errors import ClipError, InputError
from operadata.common.files import atomic_write, sha256
from operadata.common.pool import Devices
from operadata.forgers.clip import HAS_SOUND, KEYPOINTS, POSITION, STILL, VIDEO, build
from operadata.forgers.job import Forging, Order
from operadata.forgers.naming import built_stem
from operadata.forgers.registry import FORGERS, locate
from operadata.layouts.exclusions import Exclusions
from operadata.layouts.inventory import CLIP_LIST, inventory_text
from operadata.media.formats import kind_of

VIDEOS = "videos"


def forge_dataset(
    clips: Sequence[Clip], root: Path, out: Path, cache: Path, job: Forging, exclusions: Exclusions
) -> list[Clip]:
    """Writes `out/videos/`, and returns what its `clips.csv` lists. The clips must carry their hashes."""
    _check(clips, job)
    clips = sorted(clips, key=attrgetter("clip_id"))
    entries = Cache(cache)
    orders = {clip.clip_id: Order(clip, root, entries, job) for clip in clips if not exclusions.problem_of(clip)}
    failures, _ = build_entries(entries, orders, build, "transcoding")

    reals = [clip for clip in clips if clip.label == REAL]
    drivers = {}
    if job.settings.voice == "other":
        built = [clip for clip in reals if clip.clip_id in orders]
        drivers = _next_voices([c for c in built if (entries.require(orders[c.clip_id].key) / HAS_SOUND).exists()])
    fakes, forgeries = [], {}
    for forger in dict.fromkeys(job.forgers):
        for real in reals:
            order = Order(real, root, entries, job, forger, drivers.get(real.clip_id))
            fakes.append(fake := _fake(order))
            if error := exclusions.problem_of(real) or failures.get(real.clip_id):
                failures[fake.clip_id] = ClipError("real clip unusable", error.reason)
            elif not exclusions.problem_of(fake):
                forgeries[fake.clip_id] = order
    built_in = {name: order for name, order in forgeries.items() if not order.external}
    external = {name: order for name, order in forgeries.items() if order.external}
    failures |= build_entries(entries, built_in, build, "forging")[0]
    failures |= build_entries(entries, external, build, "generating", Devices())[0]  # A generator takes a whole GPU.
    orders |= forgeries

    with atomic_write(out / VIDEOS) as folder:
        folder.mkdir()
        listed = []
        for clip in sorted([*clips, *fakes], key=attrgetter("clip_id")):
            if clip.clip_id in failures:
                clip = replace(clip, problem=str(failures[clip.clip_id]))
            elif clip.clip_id in orders:
                clip = _placed(clip, orders[clip.clip_id], folder)
            listed.append(clip)
        listed = _share_positions(listed)
        (folder / CLIP_LIST).write_bytes(inventory_text(listed).encode())
    return listed


def _check(clips: Sequence[Clip], job: Forging) -> None:
    if unhashed := [clip.clip_id for clip in clips if not clip.sha256 and not clip.problem]:
        raise ValueError(f"{unhashed[0]} has no hash, and built files are kept by hash")
    taken = {clip.clip_id for clip in clips}
    for name in job.forgers:
        if name not in FORGERS:
            raise InputError(f"No forger is called {name!r}. The forgers are {', '.join(FORGERS)}.")
        if FORGERS[name].external:
            if name not in job.generators:
                raise InputError(f"{name} runs from your own checkout. Describe it under `generators.{name}`.")
            locate(name, job.generators[name], job.base)
        if clashes := taken & {f"{name}/{clip.clip_id}" for clip in clips if clip.label == REAL}:
            raise InputError(f"{min(clashes)} is in the dataset already. Rename it, or do not forge with {name}.")


def _next_voices(clips: Sequence[Clip]) -> dict[str, Clip]:
    """Each clip's successor among those of its identity. A voice never crosses a published split."""
    people = defaultdict(list)
    for clip in clips:
        if clip.identity:
            people[clip.identity, clip.split].append(clip)
    rings = [ring for ring in people.values() if len(ring) > 1]
    return {ring[position - 1].clip_id: clip for ring in rings for position, clip in enumerate(ring)}


def _fake(order: Order) -> Clip:
    """The fake's record, before it has a file."""
    real = order.clip
    still = is_still(real.member) if real.member else kind_of(order.root / real.path) == "still"
    return Clip(
        clip_id=f"{order.forger}/{real.clip_id}",
        path=f"{VIDEOS}/{built_stem(real, order.forger)}{'.jpg' if still else '.mp4'}",
        label=FAKE,
        identity=real.identity,
        method=order.forger,
        source=real.clip_id,
        origin=real.origin,
        split=real.split,
        face_x=real.face_x,
        face_y=real.face_y,
        face_size=real.face_size,
        cropped=real.cropped,
        driver=(order.driver or real).clip_id,
    )


def _placed(clip: Clip, order: Order, folder: Path) -> Clip:
    """Copies a clip's files out of the cache. With links, an edit to one would reach the other."""
    stem, entry = built_stem(order.clip, order.forger), order.cache.require(order.key)

    def place(name: str, suffix: str) -> tuple[str, str]:
        target = folder / f"{stem}{suffix}"
        target.parent.mkdir(exist_ok=True)
        return f"{VIDEOS}/{stem}{suffix}", sha256(shutil.copyfile(entry / name, target))

    built, built_sha256 = place(STILL, ".jpg") if (entry / STILL).exists() else place(VIDEO, ".mp4")
    keypoints, keypoints_sha256 = place(KEYPOINTS, ".keypoints.csv") if (entry / KEYPOINTS).exists() else ("", "")
    clip = replace(clip, built=built, built_sha256=built_sha256, keypoints=keypoints, keypoints_sha256=keypoints_sha256)
    if not order.forger:
        return clip
    return replace(clip, path=built, sha256=built_sha256, **json.loads((entry / POSITION).read_bytes()))


def _share_positions(clips: Sequence[Clip]) -> list[Clip]:
    """Gives each real clip the face position recorded in its fakes, so that extraction follows the same person."""
    positions: dict[str, dict[str, Any]] = {
        fake.source: {"face_x": fake.face_x, "face_y": fake.face_y, "face_frame": fake.face_frame}
        for fake in clips
        if fake.face_frame is not None
    }
    return [replace(clip, **positions.get(clip.clip_id, {})) for clip in clips]
