"""The columns of every Parquet table."""

import pyarrow as pa

FORMAT_VERSION = 1
VERSION_KEY = b"operabench.format"

WINDOW_S, TOLERANCE_S = 2.0, 1e-3
MEL_BANDS, MEL_FRAMES = 80, 160
MOTION_FRAMES, MOTION_FEATURES = 50, 144
FACE_PIXELS, MOUTH_PIXELS = 96, 48

TEXT, FLAG, BYTES = pa.string(), pa.bool_(), pa.binary()
INT, FLOAT, DOUBLE = pa.int32(), pa.float32(), pa.float64()


def table(row: str, **columns: tuple[pa.DataType, str]) -> pa.Schema:
    """Return a schema whose metadata says what one row is, and what each column holds."""
    fields = [pa.field(name, kind, metadata={"doc": doc}) for name, (kind, doc) in columns.items()]
    return pa.schema(fields, metadata={VERSION_KEY: str(FORMAT_VERSION), "doc": f"One row per {row}."})


def describe(part: pa.Schema | pa.Field) -> str:
    return part.metadata[b"doc"].decode()


CLIP_ID = (TEXT, "The clip's name, unique within its dataset")
LABEL = (pa.int8(), "1 = fake, 0 = real")
FRAME_INDEX = (INT, "The frame's index in a sequential decode of the file that was extracted")
WINDOW_START = (DOUBLE, "Seconds from that file's first frame")
PROTOCOL = (TEXT, "The protocol's name")
FOLD = (pa.int8(), "The fold's number, from 0")
GROUP = (TEXT, "Everything that shares a person, a source clip or a copy of a clip, across the study")

CLIPS = table(
    "clip or still",
    clip_id=CLIP_ID,
    path=(TEXT, "The user's file, relative to the dataset; for a clip forged here, the same as `built`"),
    member=(TEXT, "The clip's name inside `path`, if that is an archive"),
    label=LABEL,
    method=(TEXT, "How a fake was made"),
    identity=(TEXT, "The person whose footage it is, as the dataset names them"),
    donor=(TEXT, "The person who gave a fake its face or motion, if another did"),
    source=(TEXT, "The real clip behind a fake"),
    origin=(TEXT, "The recording that the clip was cut from"),
    driver=(TEXT, "The clip whose sound drove a forgery made here"),
    official_split=(TEXT, "The split that the dataset publishes"),
    start_s=(DOUBLE, "Where the passage starts in `path`"),
    end_s=(DOUBLE, "Where the passage ends"),
    sha256=(TEXT, "The SHA-256 of `path`"),
    built=(TEXT, "The transcode or forgery that was extracted, relative to this table's folder"),
    built_sha256=(TEXT, "The SHA-256 of `built`"),
    codec=(TEXT, "The video codec. This and the next nine columns describe the file that was extracted"),
    width=(INT, "Width when upright, in square pixels"),
    height=(INT, "Height when upright, in square pixels"),
    fps=(FLOAT, "Mean frame rate"),
    n_frames=(INT, "Frames in the passage"),
    duration_s=(FLOAT, "The length of the passage"),
    bytes_per_frame=(FLOAT, "The file's size divided by its number of frames"),
    audio_codec=(TEXT, "The audio codec; null without a sound track"),
    sample_rate=(INT, "In Hz; null without a sound track"),
    channels=(INT, "The number of audio channels; null without a sound track"),
    audio=(TEXT, "`present`, `silent`, `missing` or `not read`"),
    n_crops=(INT, "The clip's number of rows in `frames`"),
)
FRAMES = table(
    "kept face crop",
    clip_id=CLIP_ID,
    frame_index=FRAME_INDEX,
    time_s=(DOUBLE, "Seconds from that file's first frame"),
    samplings=(pa.list_(TEXT), "The frame samplings that take this crop, such as `32 frames`"),
    box=(pa.list_(FLOAT), "x0, y0, x1, y1 in the upright frame"),
    keypoints=(pa.list_(FLOAT), "x, y of the eyes, nose and mouth corners; null where none were measured"),
    confidence=(FLOAT, "The face detector's score; 1 where it gives none, NaN for a face followed by its appearance"),
    face_size=(FLOAT, "The box's longer side"),
    visible=(FLOAT, "The share of the box inside the frame"),
    contrast=(FLOAT, "Standard deviation of the inner face's grey levels"),
    sharpness=(FLOAT, "Variance of the inner face's Laplacian"),
    mouth_hidden=(FLAG, "Whether something covers the mouth, such as a stage beard, a fan or a sleeve"),
    image=(BYTES, "PNG, 256×256 RGB, aligned to the ArcFace template with a 1.3× margin"),
)
AUDIO = table(
    "window of up to 2 s with sound",
    clip_id=CLIP_ID,
    start_s=WINDOW_START,
    log_mel=(pa.list_(FLOAT), "80 bands × 160 frames, flattened; standardised per clip"),
    mask=(pa.list_(FLAG), "160 values: true where there is sound"),
)
MOTION = table(
    "window of up to 2 s with a face",
    clip_id=CLIP_ID,
    start_s=WINDOW_START,
    mouths=(BYTES, "PNG: 50 grey 48×48 mouth crops at 25 fps, one below another"),
    faces=(BYTES, "PNG: the 50 grey 96×96 faces that the mouth crops and the flow come from"),
    features=(pa.list_(FLOAT), "50 frames × 144 features, flattened"),
    mask=(pa.list_(FLAG), "50 values: true where there is a face"),
)
CUES = table(
    "clip, with what the audits look at",
    clip_id=CLIP_ID,
    embedding=(pa.list_(FLOAT), "Mean ArcFace embedding; null where the detector gives none"),
    look=(pa.list_(FLOAT), "Mean coarse shading of the face"),
    movement=(pa.list_(FLOAT), "How the whole picture changes through the clip, which re-encoding keeps"),
    background=(pa.list_(FLOAT), "Colour, detail and change of the picture outside the face"),
    spectrum=(pa.list_(FLOAT), "Mean and deviation of each log-mel band, before standardising"),
    leading_silence_s=(FLOAT, "Time until the amplitude first exceeds 5e-4, up to 1 s"),
    audio_lag_s=(FLOAT, "The delay at which loudness best follows the mouth's opening"),
)
REJECTS = table(
    "file or frame left out",
    path=(TEXT, "As in `clips`"),
    clip_id=CLIP_ID,
    identity=(TEXT, "As in `clips`"),
    label=LABEL,
    method=(TEXT, "As in `clips`"),
    frame_index=(INT, "Null where the whole clip is left out"),
    reason=(TEXT, "One of a few short phrases"),
    detail=(TEXT, "Details of the reason"),
)
GROUPS = table(
    "clip, with its group",
    clip_id=CLIP_ID,
    person=(TEXT, "The clip's identity: as given, as corrected, or assigned from its face"),
    group=GROUP,
    block=(pa.int16(), "The group's block, which decides its split in each fold"),
    donor_group=(TEXT, "The group of the donor, as listed or as recognised from the fake's face"),
    face_compared=(FLAG, "Whether any clip of the group has a face embedding, so that the identity audit saw it"),
)
MATCHES = table(
    "finding of the identity audit",
    kind=(TEXT, "`same person`, `duplicate`, `misfiled`, `source` or `donor`"),
    dataset=(TEXT, "The clip's dataset"),
    clip_id=CLIP_ID,
    identity=(TEXT, "The name that it is filed under"),
    other_dataset=(TEXT, "The dataset of the clip that it matches"),
    other_clip_id=(TEXT, "The matching clip; null for a misfiled clip that matches nobody"),
    other_identity=(TEXT, "The name of the matching clip"),
    similarity=(FLOAT, "Cosine similarity of the faces, or of the movement for `duplicate` and `source`"),
)
SPLITS = table(
    "clip, protocol and fold",
    clip_id=CLIP_ID,
    protocol=PROTOCOL,
    group=GROUP,
    fold=FOLD,
    split=(TEXT, "`train`, `val` or `test`"),
    leaks=(FLAG, "Its person, donor or frames are in an earlier split; null if unknown as faces were not compared"),
    shared_recording=(FLAG, "Its recording is also in an earlier split"),
)
DROPPED = table(
    "clip that a protocol leaves out of a fold",
    clip_id=CLIP_ID,
    protocol=PROTOCOL,
    fold=FOLD,
    reason=(TEXT, "Why the clip was dropped"),
)
SHORTCUTS = table(
    "probe and forgery method",
    probe=(TEXT, "The only cue that the probe sees"),
    method=(TEXT, "The fakes that it tells from the real clips, or `all`"),
    auc=(DOUBLE, "Clip-level, on people that it was not fitted to; null if not checked"),
    n_clips=(INT, "The number of clips that the probe used"),
    verdict=(TEXT, "`shortcut`, `none found` or `not checked`"),
    note=(TEXT, "Why it was not checked, or which real clips stood in for those of the same people"),
)
