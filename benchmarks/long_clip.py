"""`operabench predict` on an hour of footage."""

from collections.abc import Iterator
from pathlib import Path

import av

from benchmarks.common import PACK, afresh, command, filmed
from benchmarks.prediction import save_multimodal


def measure(folder: Path) -> Iterator[str]:
    afresh(save_multimodal, folder)
    hour = _repeated(filmed(folder, 256, 256, 20), 180)
    seconds, megabytes = command(folder, "operabench", "predict", "model", hour, "--face-models", PACK)
    yield f"an hour of 256p: {seconds:.0f} s, {megabytes:.0f} MB"


def _repeated(path: Path, times: int) -> Path:
    """Its packets over and over, with no new encoding."""
    long = path.with_name(f"{path.stem}-{times}.mp4")
    with av.open(str(path)) as source, av.open(str(long), "w") as out:
        streams = {stream.index: out.add_stream_from_template(stream) for stream in source.streams}
        seconds = float(source.duration or 0) / 1e6
        for turn in range(times):
            with av.open(str(path)) as again:
                for packet in (packet for packet in again.demux() if packet.dts is not None):
                    shift = round(turn * (seconds + 0.08) / packet.time_base)
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + shift,
                        packet.dts + shift,
                        streams[packet.stream.index],
                    )
                    out.mux(packet)
    return long
