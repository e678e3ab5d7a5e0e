"""Writes the Parquet files and card header with which Hugging Face `datasets` opens a release.

`datasets` makes a split out of whole files. So clips that have the same split in every protocol and fold share a file,
and each crop is written once however many folds there are.
"""

import json
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from operadata.common.progress import progress
from operadata.common.tables import batches
from operadata.publishing.names import safe_name

FOLDER = "parquet"
SPLIT_NAMES = {"train": "train", "val": "validation", "test": "test"}
TEXTS = ("clip_id", "method", "identity")
FEATURES = {
    "image": {"_type": "Image"},
    "label": {"_type": "ClassLabel", "names": ["real", "fake"]},
    "frame_index": {"_type": "Value", "dtype": "int32"},
} | {name: {"_type": "Value", "dtype": "string"} for name in TEXTS}
SCHEMA = pa.schema(
    {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "label": pa.int64(), "frame_index": pa.int32()}
    | dict.fromkeys(TEXTS, pa.string()),
    metadata={"huggingface": json.dumps({"info": {"features": FEATURES}})},
)


def write_hugging_face(folder: Path, clips: pd.DataFrame, splits: pd.DataFrame, out: Path) -> str:
    """Write the files into `out`, and return the card's header. It has one configuration per protocol and fold."""
    assignments = splits.pivot(index="clip_id", columns=["protocol", "fold"], values="split").fillna("")
    parts = assignments.groupby(list(assignments.columns)).ngroup()
    files = parts.map(f"{FOLDER}/part-{{:05}}.parquet".format).rename("file").reset_index()
    written = _write_crops(folder, clips[["label", *TEXTS]].merge(files), out)
    configs: list[dict[str, object]] = []
    for (protocol, fold), rows in splits.merge(files[files["file"].isin(written)]).groupby(["protocol", "fold"]):
        paths = {name: sorted(set(rows.loc[rows["split"] == split, "file"])) for split, name in SPLIT_NAMES.items()}
        data_files = [{"split": name, "path": paths[name]} for name in paths if paths[name]]
        name = f"{safe_name(protocol)}-fold-{fold}"
        configs.append({"config_name": name, "default": not configs, "data_files": data_files})
    return f"---\n{yaml.safe_dump({'configs': configs}, sort_keys=False, default_flow_style=None)}---\n\n"


def _write_crops(folder: Path, clips: pd.DataFrame, out: Path) -> list[str]:
    """Write each crop to the `file` of its clip, and return the names of the files."""
    writers: dict[str, pq.ParquetWriter] = {}
    (out / FOLDER).mkdir()
    with ExitStack() as stack:
        for batch in progress(batches(folder / "frames", ["clip_id", "frame_index", "image"]), "packing", "batch"):
            for file, crops in batch.to_pandas().merge(clips).groupby("file"):
                if file not in writers:
                    writers[str(file)] = stack.enter_context(pq.ParquetWriter(out / str(file), SCHEMA))
                rows = crops.assign(image=[{"bytes": png} for png in crops["image"]])
                writers[str(file)].write_table(pa.Table.from_pandas(rows, SCHEMA, preserve_index=False))
    return list(writers)
