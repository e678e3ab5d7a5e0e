"""The inspection page, in a browser."""

import csv
import json
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import operabench
from detectors.deploy.conformal import clip_verdicts
from operabench.app import serve
from operabench.app.error_rates import verdicts_in_test
from operabench.app.uploads import Upload, store
from operabench.models import Model
from operadata.common.errors import InputError
from operadata.common.tables import read_table
from operadata.media.footage import open_footage
from tests.browsing import browser_page, free_port, running, wait_for_port

DROP_TEXT_FILE = """name => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["not a video"], name));
    document.querySelector("#results h2").dispatchEvent(
        new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def download(page, link):
    with page.expect_download() as started:
        page.get_by_role("link", name=link).click()
    return Path(started.value.path()).read_text(encoding="utf-8-sig").splitlines()


def test_the_page_shows_the_results_of_the_current_files_and_model(studied, tmp_path):
    clips = [min(studied.rendered("plain").glob("*.mp4")), min(studied.data("plain").glob("videos/mouth*/*.mp4"))]
    models, port = [studied.model("main-han"), studied.model("main-sdda")], free_port()
    command = [sys.executable, "-P", "-m", "operabench", "app", *models, "--port", str(port)]
    with running(command, studied.root, TMPDIR=str(tmp_path)) as server, browser_page() as page:
        wait_for_port(server, port)
        assert {c.laddr.ip for c in server.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
        page.goto(f"http://127.0.0.1:{port}")
        about = page.locator("#about dl").inner_text()
        assert "plain (6 people)" in about and "On the test clips of plain" in about

        page.locator("#upload input[type=file]").set_input_files(clips)
        expected = list(operabench.load(models[0]).predict_each(clips))
        rows = list(csv.DictReader(download(page, "CSV")))
        assert [(row["path"], row["model"]) for row in rows] == [(clip.name, "main-han") for clip in clips]
        assert [float(row["score"]) for row in rows] == pytest.approx([each.score for each in expected], abs=1e-4)
        assert page.locator("article h2 .badge").all_inner_texts() == [each.verdict.capitalize() for each in expected]
        assert page.locator(".person").count() == 2 and "rendered footage" in page.locator("#file-1").inner_text()

        page.evaluate("document.querySelector('video').playbackRate = 0")
        page.locator("#file-1 .timeline svg").click()  # In its middle.
        page.wait_for_function("document.querySelector('video').currentTime > 0")
        time_s, duration_s, paused = page.locator("#file-1 video").evaluate(
            "v => [v.currentTime, v.duration, v.paused]"
        )
        assert time_s == pytest.approx(duration_s / 2, abs=0.1) and not paused

        page.locator("#model input").click()
        page.get_by_role("option", name="main-sdda").click()
        page.locator("#file-2").get_by_text("Local structure (LSD)").wait_for()
        assert [json.loads(line)["model"] for line in download(page, "JSON")] == ["main-sdda"] * 2
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("document.documentElement.scrollWidth <= 390")

        page.evaluate(DROP_TEXT_FILE, "笔记 (1).txt")
        expect(page.locator("article h2")).to_have_text(["Not scored 笔记 (1).txt"], timeout=90_000)
        assert not list(tmp_path.rglob("*.mp4")) and list(tmp_path.rglob("*.txt"))
        assert not page.outside and not page.faults

        server.send_signal(signal.SIGHUP)  # The terminal was closed.
        assert server.wait(60) == 0 and not list(tmp_path.glob("operabench-app-*"))


def test_a_busy_port_is_explained(studied):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"in use.*--port"):
        serve([studied.model("main-han")], taken.getsockname()[1], None)


def test_error_rates_come_from_this_models_test_scores_only(studied):
    model = Model.open(studied.model("main-visual"))
    scores = read_table(studied.scores("main-visual")).query("split == 'test' and condition == 'clean'")
    reals = scores.query("label == 0").groupby("clip_id")["score"].mean()
    (rules,) = model.usable_rules().values()
    counts = {verdict: count for (label, verdict), count in verdicts_in_test(model).items() if label == "real"}
    assert len(reals) == 3 and counts == clip_verdicts(reals, [rules])["verdict"].value_counts().to_dict()
    rules["score"]["threshold"] += 0.1
    assert not verdicts_in_test(model)


def test_keypoints_can_be_uploaded_with_their_clip(tmp_path):
    files = [tmp_path / name for name in ("a.mp4", "a.keypoints.csv", "b.mp4", "c.keypoints.csv")]
    for file in files:
        file.write_text(file.name)
    stored = [sorted(path.name for path in upload.path.parent.iterdir()) for upload in store(files, tmp_path, [])]
    assert stored == [["a.keypoints.csv", "a.mp4"], ["b.mp4"], ["c.keypoints.csv"]]


def test_a_format_that_browsers_cannot_play_gets_a_preview_of_the_same_length(shared, tmp_path):
    playback = Upload(Path(shutil.copy(shared / "cases/AVSEQ01.DAT", tmp_path))).playback
    preview, _ = open_footage(playback.file)
    assert preview.codec == "h264" and preview.decoded_s == pytest.approx(playback.duration_s, abs=0.05)
    original, _ = open_footage(shared / "cases/AVSEQ01.DAT")
    (_, shown), (_, expected) = (next(video.frames([video.times.searchsorted(1.99)])) for video in (preview, original))
    assert shown.mean() == pytest.approx(expected.mean(), abs=3) and shown.std() > 20
