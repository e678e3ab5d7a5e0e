"""The people page: its server, and the page itself in Chromium."""

import shutil
import socket
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from starlette.testclient import TestClient

from operabench.commands.cut import cut
from operabench.people.server import people_app, serve
from operadata.common.errors import InputError
from operadata.cutting.appearances import Appearance, editing, people_file
from operadata.cutting.people import assign
from operadata.cutting.thumbnails import thumbnail, thumbnail_file
from operadata.layouts import read_layout
from operadata.media.sound import read_sound
from tests.browsing import browser_page, serving
from tests.operadata.cutting.recordings import cast, film, solos
from tests.operadata.making import all_frames, encode, number_of, numbered, opened, tone

OWN = "http://127.0.0.1:7861"
MARKUP = "<img src=x onerror=alert(1)>"
GALA, NAME = f"{MARKUP} 京剧 #1.mpg", f'梅, "{MARKUP}"'
ROWS = [
    Appearance(GALA, 0.0, 1.0, 30, 60, 20, "person-001", "in sync"),
    Appearance(GALA, 0.0, 1.0, 96, 60, 20, "person-002", "moving"),
    Appearance(GALA, 1.0, 17.0, 64, 60, 20, "person-001", "in sync"),
    Appearance(GALA, 17.0, 17.8, 64, 60, 20, "person-001", "still", "lips still"),
    Appearance("absent.mp4", 0.0, 0.5, 64, 60, 20, "person-003", "no sound"),
]


@pytest.fixture
def manifest(tmp_path):
    """A recording in a codec that no browser plays, whose frames show their numbers. It is silent for one second."""
    sound = {"samples": np.r_[np.zeros(16_000), tone(440, 17)], "codec": "mp2"}
    encode(tmp_path / GALA, numbered(450), "mpeg2video", sound=sound)
    with editing(tmp_path / "clips.csv") as appearances:
        appearances += ROWS
    return tmp_path / "clips.csv"


@pytest.fixture
def client(manifest):
    return TestClient(people_app(manifest), OWN, headers={"Origin": OWN})


def names(manifest):
    """Returns the person of each of `ROWS` as a dataset would read it, or None if it is left out."""
    listed = {clip.clip_id: clip.identity for clip in read_layout("manifest", manifest).clips}
    return [listed.get(row.clip_id) for row in ROWS]


def first_person(client, action, **more):
    """Returns an edit of the most seen person."""
    state = client.get("/people").json()
    keys = [passage["key"] for passage in state["people"][0]["passages"]]
    return {"version": state["version"], "action": action, "keys": keys, **more}


def test_each_part_of_a_passage_has_its_own_frames_and_sound(client, tmp_path):
    long, short = first_person(client, "")["keys"][:2]
    for address, frames, audible in [(f"{short}/0", range(25), False), (f"{long}/1", range(225, 425), True)]:
        (file := tmp_path / "part.mp4").write_bytes(client.get(f"/videos/{address}").content)
        assert [number_of(image) for image in all_frames(file)] == [frame % 256 for frame in frames]
        assert (np.nanstd(read_sound(opened(file), [(0.2, 0.8)]).spans[0]) > 0.1) == audible


def test_undo_restores_the_files_but_never_over_an_edit_made_elsewhere(client, manifest):
    before = people_file(manifest).read_bytes(), manifest.read_bytes()
    for action, more in [("assign", {"name": "person-002"}), ("reject", {}), ("undo", {}), ("undo", {})]:
        assert client.post("/people", json=first_person(client, action, **more)).is_success
        assert action == "undo" or manifest.read_bytes() != before[1]
    assert (people_file(manifest).read_bytes(), manifest.read_bytes()) == before
    client.post("/people", json=first_person(client, "reject"))
    stale = first_person(client, "undo")
    assign(manifest, [ROWS[0].clip_id], "mei")
    assert client.post("/people", json=stale).status_code == 409
    assert "nothing to undo" in client.post("/people", json=first_person(client, "undo")).text


def test_only_the_page_itself_is_answered(client, manifest):
    edit, before = first_person(client, "reject"), manifest.read_bytes()
    for origin in ("http://other.test", "http://127.0.0.1:9", "null", ""):
        assert client.post("/people", json=edit, headers={"Origin": origin}).status_code == 403
    assert client.get("/people", headers={"Host": "other.test:7861"}).status_code == 400
    linked = {"Sec-Fetch-Site": "cross-site"}
    assert client.get("/people", headers=linked).status_code == 403 and client.get("/", headers=linked).is_success
    assert client.post("/people", content="{").status_code == 400
    assert {client.get(path).status_code for path in ("/thumbnails/clips.csv", "/%2e%2e/server.py")} == {404}
    assert manifest.read_bytes() == before


def test_mistakes_get_a_message(manifest):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        start = partial(serve, port=taken.getsockname()[1])
        with pytest.raises(InputError, match="Choose another with --port"):
            start(people_file(manifest))
        with pytest.raises(InputError, match=r"other\.people\.csv does not exist"):
            start(manifest.with_name("other.csv"))
        manifest.write_text("path,label\n")
        with pytest.raises(InputError, match="has been edited since"):
            start(manifest)


def test_edits_survive_cutting_again(shared, tmp_path):
    def cut_with(recording):
        cut([recording], manifest, str(shared / "face-models"), None)
        return [clip.identity for clip in read_layout("manifest", manifest).clips]

    manifest, people = tmp_path / "clips.csv", list(cast(shared, 0).items())[:2]
    assert len(set(cut_with(film(tmp_path / "a.mp4", solos(dict(people), 40), shared, 320, 240)))) == 2
    client = TestClient(people_app(manifest), OWN, headers={"Origin": OWN})
    client.post("/people", json=first_person(client, "assign", name="mei"))
    other = client.get("/people").json()["people"][1]["passages"][0]
    client.post("/people", json=first_person(client, "reject", keys=[other["key"]]))
    assert cut_with(film(tmp_path / "b.mp4", solos(dict(people[::-1]), 40), shared, 320, 240)) == ["mei", "mei"]
    assert [len(person["passages"]) for person in client.get("/people").json()["people"]] == [2, 2]


def press(page, *keys, says=None):
    for key in keys:
        page.keyboard.press(key)
    if says:
        page.locator("#status", has_text=says).wait_for()


def name(page, text, says):
    press(page, "n")
    page.keyboard.insert_text(text)
    press(page, "Enter", says=says)


@pytest.mark.integration
def test_the_page_in_a_browser(manifest, tmp_path):
    with serving(tmp_path, "people", "clips.csv") as address, browser_page() as page:
        page.goto(address)
        page.wait_for_selector("#people:focus")
        assert page.inner_text("#totals") == "3 people, 0 named · 4 passages, 0:19"
        page.wait_for_function("() => [...document.querySelectorAll('#passages img')].every(img => img.naturalWidth)")

        name(page, "=1+1", "would be read as a formula")
        press(page, "Escape")
        name(page, NAME, "is now called")
        assert names(manifest) == [NAME, "person-002", NAME, None, "person-003"]
        assert page.inner_text("#people .active b") == NAME and GALA in page.inner_text("#passages")

        press(page, "Enter", "ArrowRight", "Enter")
        page.wait_for_function("() => player.currentTime > 0 && player.videoWidth === 128")
        page.evaluate("() => { player.currentTime = 7.9 }")
        page.wait_for_function("() => part.selectedIndex === 1 && !player.ended && player.currentTime > 0")

        press(page, "Space", "Shift+ArrowRight", "s", says="Split off 2 passages")
        assert names(manifest) == [NAME, "person-002", "person-004", None, "person-003"]
        press(page, "Escape", "Home", "m")
        page.keyboard.type("002")
        press(page, "Enter", says="Merged person-004 into person-002")
        press(page, "x", says="Rejected person-002")
        assert names(manifest) == [NAME, None, None, None, "person-003"]
        press(page, "x", says="Restored person-002")
        assert names(manifest) == [NAME, "person-002", "person-002", None, "person-003"]
        press(page, "Control+z", says="Undid")
        assert names(manifest) == [NAME, None, None, None, "person-003"]

        page.fill("#search", "ABSENT")
        page.click("#passages img")
        page.locator("#playing", has_text="absent.mp4 cannot be played: file cannot be opened").wait_for()
        assign(manifest, [ROWS[4].clip_id], "cheng")
        page.click("#reject")
        press(page, says="changed elsewhere")
        assert page.input_value("#name") == "cheng" == names(manifest)[4]

        colours = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            colours.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
        assert len(colours) == 2 and not page.locator("img[src=x]").count()
        assert not page.faults and not page.outside
        another_site_is_refused(page, address, manifest)


def another_site_is_refused(page, address, manifest):
    state, before = page.request.get(f"{address}/people").json(), manifest.read_bytes()
    key = state["people"][1]["passages"][0]["key"]
    edit = {"version": state["version"], "action": "reject", "keys": [key]}
    (site := manifest.with_name("site")).mkdir()
    (site / "index.html").write_text(f'<img src="{address}/thumbnails/{key}"><iframe src="{address}"></iframe>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        send = "([to, edit]) => fetch(to, {method: 'POST', mode: 'no-cors', body: JSON.stringify(edit)}).catch(() => 0)"
        page.evaluate(send, [f"{address}/people", edit])
        other.shutdown()
    assert not page.evaluate("() => document.images[0].naturalWidth")
    assert not page.frames[1].locator("#people").count() and manifest.read_bytes() == before


@pytest.mark.slow
def test_hundreds_of_people_and_thousands_of_passages(manifest, tmp_path):
    people = [0] * 2000 + [1 + n % 399 for n in range(3000)]
    rows = [replace(ROWS[0], start_s=5.0 * n, end_s=5.0 * n + 4, identity=f"p{who}") for n, who in enumerate(people)]
    (first := tmp_path / "face.jpg").write_bytes(thumbnail(manifest, ROWS[0]))
    with editing(manifest) as appearances:
        appearances[:] = rows
    thumbnail_file(manifest, rows[0]).parent.mkdir(exist_ok=True)
    for row in rows:
        shutil.copyfile(first, thumbnail_file(manifest, row))
    with serving(tmp_path, "people", "clips.csv") as address, browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address, wait_until="networkidle")
        assert page.inner_text("#totals").startswith("400 people") and len(requests) < 500
        press(page, "Enter", "End", "Space", "Shift+ArrowLeft", "x", says="Rejected 2 passages of p0")
        assert page.locator("#passages .active").bounding_box()["y"] < 768
        press(page, "Escape", "End")
        name(page, "last", "is now called last")
        assert len(read_layout("manifest", manifest).clips) == 4998 and not page.faults
