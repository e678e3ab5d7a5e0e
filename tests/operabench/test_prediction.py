"""Predicting with the models of a small study."""

import json
import re
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import operabench
from operabench.commands.predict import predict as predict_command
from operabench.coverage import too_few_crops
from operadata.common.errors import InputError
from operadata.common.tables import read_table
from operadata.media.footage import open_footage
from operadata.media.images import to_png
from operadata.media.writer import write_video
from tests.workspaces import call


@pytest.fixture(scope="module")
def clips(studied):
    """The stored scores of two test clips by path: an original real clip and a fake."""
    scores = read_table(studied.scores("main-han")).query("split == 'test' and condition == 'clean'")
    listed = read_table(studied.data("plain") / "clips.parquet").set_index("clip_id")
    real, fake = (scores[scores["clip_id"] == scores["clip_id"][scores["label"] == n].iloc[0]] for n in (0, 1))
    paths = (
        studied.rendered("plain") / listed["path"][real["clip_id"].iloc[0]],
        studied.data("plain") / listed["built"][fake["clip_id"].iloc[0]],
    )
    return dict(zip(paths, (real, fake), strict=True))


def with_faces(model, folder, **faces):
    """Return a copy of a model with these face settings, no transcoding and no range of picture quality."""
    copy = shutil.copytree(model / "seed-0-fold-0", folder / "model")
    card = json.loads((copy / "model.json").read_text())
    card["preprocessing"] |= {"transcode_crf": None, "faces": card["preprocessing"]["faces"] | faces}
    del card["quality"]
    (copy / "model.json").write_text(json.dumps(card))
    return copy


def with_threshold(model, threshold):
    """Give a model this threshold and no calibration, in place."""
    card = json.loads((model / "model.json").read_text())
    card["rules"] = {"score": {"threshold": threshold, "calibration": None}}
    (model / "model.json").write_text(json.dumps(card))
    return model


def test_a_copied_model_gives_the_stored_scores(studied, clips, tmp_path):
    model = operabench.load(shutil.copytree(studied.model("main-han"), tmp_path / "elsewhere"))
    for path, stored in clips.items():
        found = model.predict(path)
        (person,) = found.people
        assert found.score == pytest.approx(stored["score"].mean(), abs=1e-5)
        assert [point["score"] for point in person.timeline] == pytest.approx(stored["score"].tolist(), abs=1e-5)
        assert person.threshold >= person.unsure_above >= stored["threshold"].mean() - 1e-9
        assert [point["threshold"] for point in person.timeline] == pytest.approx([person.threshold] * len(stored))
        assert set(person.branches) == {"visual", "audio", "motion"} and person.first_verdict
        assert "than those that the model was trained on" not in (person.reason or "")
    card = (tmp_path / "elsewhere/README.md").read_text()
    assert "rendered footage" in card and re.search(r"Real clips called fake \| \d of 3 ", card)


def test_footage_unlike_the_training_clips_gets_no_verdict(studied, clips, tmp_path):
    path = next(iter(clips))
    frames = [image for _, image in open_footage(path)[0].frames(range(50))]
    noise = np.random.default_rng(0).normal(0, 40, frames[0].shape[:2])[..., None]
    write_video(tmp_path / "noisy.mp4", [(frame + noise).clip(0, 255).astype(np.uint8) for frame in frames], None)
    shutil.copy(path.with_suffix(".keypoints.csv"), tmp_path / "noisy.keypoints.csv")
    model = shutil.copytree(studied.model("main-visual") / "seed-0-fold-0", tmp_path / "model")
    found = operabench.load(with_threshold(model, -1)).predict(tmp_path / "noisy.mp4")
    assert found.verdict == "unsure" and "much sharper or noisier than those that the model" in found.reason


def test_a_bad_file_does_not_stop_the_others(studied, clips, tmp_path):
    model = with_faces(studied.model("main-visual"), tmp_path, detector="cascade")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a broken.mp4").write_text("not a video")
    cv2.imwrite(str(tmp_path / "in/blank.png"), np.full((200, 200), 128, np.uint8))
    fake = list(clips)[1]
    done = call(tmp_path, "operabench", "predict", model, "in", "absent.mp4", fake, "--json", "--explain", check=False)
    broken, blank, absent, scored = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1 and "2 of 4 files could not be scored" in done.stderr
    assert broken["error"].startswith("unreadable") and "No such file" in absent["error"]
    assert (blank["verdict"], blank["score"]) == ("no face", None)
    assert cv2.imread(str(tmp_path / scored["people"][0]["heat_map"])).shape == (256, 256, 3)


def test_each_person_is_scored_and_a_long_clip_gets_a_denser_timeline(studied, shared, tmp_path):
    model = operabench.load(
        with_faces(studied.model("main-visual"), tmp_path, detector="insightface"), str(shared / "face-models")
    )
    faces = [
        next(open_footage(shared / f"data/talking-heads/{name}/real.mp4")[0].frames([20]))[1] for name in ("p01", "p02")
    ]
    (tmp_path / "two.png").write_bytes(to_png(np.hstack(faces)))
    assert sorted(person.box[0] > 256 for person in model.predict(tmp_path / "two.png").people) == [False, True]
    write_video(tmp_path / "cut.mp4", [faces[0]] * 300 + [faces[1]] * 200, None)
    first, second = model.predict(tmp_path / "cut.mp4").people
    assert max(point["time_s"] for point in first.timeline) < 12 <= min(point["time_s"] for point in second.timeline)
    assert len(first.timeline) >= 5


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda card, weights: card.update(format=9), "has format 9"),
        (lambda card, weights: card.pop("rules"), "is damaged"),
        (lambda card, weights: card["rules"]["score"].update(clips=[1]), "is damaged"),
        (lambda card, weights: card["recipe"].update(detector="os.system"), "not installed here"),
        (lambda card, weights: card["recipe"].update(backbone="hf-hub:some/where"), "no backbone named"),
        (lambda card, weights: weights.write_bytes(weights.read_bytes()[:-1] + b"x"), "its checksum"),
    ],
)
def test_a_damaged_model_is_refused(studied, clips, tmp_path, damage, message):
    folder = shutil.copytree(studied.model("main-visual") / "seed-0-fold-0", tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    damage(card, folder / "weights.safetensors")
    (folder / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match=message):
        operabench.load(folder).predict(tmp_path / "any.png")


@pytest.fixture(scope="module")
def lenient(studied, shared, tmp_path_factory):
    """A model that finds faces with insightface and whose threshold no score reaches, and its face models."""
    folder = with_faces(studied.model("main-visual"), tmp_path_factory.mktemp("lenient"), detector="insightface")
    return with_threshold(folder, 2), str(shared / "face-models")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("clean.mp4", None),
        ("half-copied.mp4", "the file is cut short: only 1.3 of its 5.5 s"),
        ("small-second-face.mp4", "1 face was not checked (face too small"),
    ],
)
def test_a_file_is_called_real_only_if_all_of_it_was_examined(lenient, shared, capsys, name, reason):
    for as_json in (True, False):
        predict_command(lenient[0], [shared / "cases" / name], as_json, lenient[1], None, False)
    record, text = capsys.readouterr().out.split("\n", 1)
    found = json.loads(record)
    assert "rendered footage" in found["model_notes"][0] and "rendered footage" in text
    if reason:
        assert (found["verdict"], found["notes"]) == ("unsure", [found["reason"]])
        assert found["reason"].startswith(reason) and f"unsure ({reason}" in text
    else:
        assert (found["verdict"], found["reason"], found["notes"]) == ("real", None, [])


def test_a_fake_counts_despite_an_unchecked_face(lenient, shared, tmp_path):
    strict = with_threshold(shutil.copytree(lenient[0], tmp_path / "model"), -1)
    found = operabench.load(strict, lenient[1]).predict(shared / "cases/small-second-face.mp4")
    assert found.verdict == "fake" and "not checked" in found.notes[0]


@pytest.mark.parametrize(("threshold", "uncovered"), [(2, "real"), (-1, "fake")])
def test_a_hidden_mouth_gets_no_verdict(lenient, shared, tmp_path, threshold, uncovered):
    model = operabench.load(with_threshold(shutil.copytree(lenient[0], tmp_path / "model"), threshold), lenient[1])
    ((_, face),) = open_footage(shared / "cases/clean.mp4")[0].frames([20])
    (tmp_path / "face.png").write_bytes(to_png(face))
    (person,) = model.predict(tmp_path / "face.png").people
    left, top, right, bottom = map(int, person.box)
    bearded = face.copy()
    bearded[top + (bottom - top) * 13 // 20 :, left:right] = 25
    (tmp_path / "bearded.png").write_bytes(to_png(bearded))
    found = model.predict(tmp_path / "bearded.png")
    assert (person.verdict, found.verdict) == (uncovered, "unsure") and found.reason.startswith("the mouth is hidden")


def test_a_face_that_is_seen_briefly_is_not_called_real(lenient, shared, tmp_path):
    ((_, face),) = open_footage(shared / "cases/clean.mp4")[0].frames([20])
    write_video(tmp_path / "brief.mp4", [face] * 9 + [np.full_like(face, 90)] * 41, None)
    found = operabench.load(*lenient).predict(tmp_path / "brief.mp4")
    assert found.verdict == "unsure" and "a face was examined in only 1 of 6 sampled frames" in found.reason
    assert too_few_crops(SimpleNamespace(wanted_crops=30), 2).startswith("only 2 of the 30 crops")
    assert too_few_crops(SimpleNamespace(wanted_crops=30), 8) is None


def test_a_model_with_constant_scores_gives_no_verdict(studied, clips, tmp_path):
    constant = with_threshold(
        shutil.copytree(studied.model("main-visual") / "seed-0-fold-0", tmp_path / "seed-0"), None
    )
    with pytest.raises(InputError, match="the same score"):
        operabench.load(constant)
    shutil.copytree(studied.model("main-visual") / "seed-0-fold-0", tmp_path / "seed-1")
    found = operabench.load(tmp_path).predict(list(clips)[1])
    assert found.verdict and "it leaves out seed-0, whose scores are constant" in found.model_notes


def test_a_stored_threshold_of_best_f1_is_pointed_out(studied):
    model = operabench.load(studied.model("main-visual")).model
    assert not any("F1" in note for note in model.notes())
    next(iter(model.cards.values()))["rules"]["score"]["basis"] = "best validation F1"
    assert any("maximises F1" in note for note in model.notes())


def test_sdda_terms_add_up_to_the_score(studied, clips):
    (person,) = operabench.load(studied.model("main-sdda")).predict(list(clips)[1], explain=True).people
    assert list(person.terms) == ["distance", "lsd", "gpd", "lrd", "tcd"] and person.heat_map is None
    assert sum(person.terms.values()) == pytest.approx(person.score, rel=1e-4)
