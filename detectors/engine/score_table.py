"""The schemas of the score table, from which every reported number is computed, and of the embeddings table."""

import pyarrow as pa

from operadata.schemas import CLIP_ID, DOUBLE, FLAG, FLOAT, FOLD, FRAME_INDEX, GROUP, INT, LABEL, PROTOCOL, TEXT, table

NOTES_KEY = b"operabench.notes"
"""The key in a score file's metadata of a JSON object with `not_run`, `notes` and facts about the `models`."""

SCORES = table(
    "crop, run and condition",
    run=(TEXT, "A recipe trained under a protocol"),
    protocol=PROTOCOL,
    recipe=(TEXT, "The recipe's name in the study"),
    detector=(TEXT, "The recipe's detector"),
    supervision=(TEXT, "What it was trained on: `true fakes`, `reals only`, ..."),
    pretraining=(TEXT, "The weights that training started from, or `none`"),
    trained_on=(TEXT, "The datasets of each stage of training, joined by ` > `"),
    seed=(INT, "The training seed"),
    fold=FOLD,
    dataset=(TEXT, "The crop's dataset"),
    split=(TEXT, "`val` or `test`"),
    condition=(TEXT, "`clean`, a perturbation and its level such as `jpeg-3`, or an attack and its ε such as `pgd-2`"),
    clip_id=CLIP_ID,
    frame_index=FRAME_INDEX,
    group=GROUP,
    leaks=(FLAG, "The clip's `leaks` flag from `splits`"),
    method=(TEXT, "How a fake was made"),
    label=LABEL,
    score=(DOUBLE, "Higher is more likely fake. Null where the crop lacks what the detector reads"),
    probability=(DOUBLE, "Probability of a fake, given equal classes. Null if validation had no fakes or no threshold"),
    threshold=(DOUBLE, "A score at or above it counts as fake. Null if the validation scores were constant"),
    first_verdict=(FLAG, "Whether the first stage of a two-stage detector says fake"),
    parts=(pa.map_(TEXT, DOUBLE), "The score's named parts"),
)
EMBEDDINGS = table(
    "test crop in a sample, as the run's first model represents it",
    dataset=(TEXT, "The crop's dataset"),
    clip_id=CLIP_ID,
    frame_index=FRAME_INDEX,
    label=LABEL,
    embedding=(pa.list_(FLOAT), "The detector's feature vector for the crop"),
)
