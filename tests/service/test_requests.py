"""`notify.requests`. The recipes in the docs run against strict stand-ins, not against the real recorders."""

import base64
import logging
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from ruamel.yaml import YAML

from fightcam.config.loader import ConfigError, parse_config
from support import command
from support.camera import Camera, write_config
from support.receivers import TOKEN
from support.waiting import wait_for

ZONE = 'a/b?c=d&e#"{id}" é'
DOCS = (Path(__file__).parents[2] / "docs/notifications.md").read_text()


def query(path):
    return {key: value for key, (value,) in parse_qs(urlsplit(path).query, keep_blank_values=True).items()}


def frigate(method, path, body):
    kinds = {"score": float, "duration": int, "sub_label": str}
    is_typed = all(type(value) is kinds.get(key) for key, value in body.items())
    return (
        (method, path) == ("POST", "/api/events/door/fight/create") and is_typed and 0 <= body["score"] <= 1
    )


def blue_iris(method, path, body):
    wanted = {
        "trigger": "",
        "camera": "door",
        "user": "USER",
        "pw": "PASSWORD",
        "memo": "Possible fight: door",
    }
    return (method, body) == ("GET", None) and path.startswith("/admin?trigger&") and query(path) == wanted


def synology(method, path, body):
    wanted = {"api": "SYNO.SurveillanceStation.ExternalEvent", "method": "Trigger", "version": "1"}
    wanted |= {"eventId": "1", "account": "USER", "password": "PASSWORD"}
    return (method, urlsplit(path).path, query(path), body) == ("GET", "/webapi/entry.cgi", wanted, None)


def zoneminder(method, path, body):
    is_known = re.fullmatch(r"/zm/api/monitors/alarm/id:1/command:(on|off)\.json", urlsplit(path).path)
    return is_known and (method, query(path), body) == ("GET", {"user": "USER", "pass": "PASSWORD"}, None)


@pytest.mark.parametrize(
    ("name", "accepts", "count"),
    [
        ("Frigate", frigate, 1),
        ("Blue Iris", blue_iris, 1),
        ("Synology", synology, 1),
        ("ZoneMinder", zoneminder, 2),
    ],
)
def test_the_recipe_satisfies_its_stand_in(tmp_path, http, name, accepts, count):
    recipe = "notify:\n  requests:\n" + re.search(rf"(?m)^    # {name}.*\n((?:    [- ].*\n)+)", DOCS)[1]
    recipe = re.sub(r"https?://nvr[:\d]*", f"http://127.0.0.1:{http.server_port}", recipe)
    assert "nvr" not in recipe
    settings = write_config(tmp_path)
    YAML().dump(YAML(typ="safe").load(settings), settings)
    settings.write_text(settings.read_text() + recipe)
    with Camera(tmp_path, keep_file=True) as camera:
        camera.fight()
    assert [bool(accepts(one.method, one.path, one.body)) for one in http.seen] == [True] * count
    assert count == 1 or ["command:on" in one.path for one in http.seen] == [True, False]


def test_fields_are_escaped_for_where_they_land(tmp_path, http):
    request = {
        "when": ["fight_end"],
        "method": "put",
        "url": http.url.replace("//", "//cam:p%40ss@") + "/{zone}?z={zone}&t={time}&m={message}",
        "json": {
            "text": "at {zone}, test {test}",
            "list": ["{score}", "{test}", "{message}", 30, "30", True],
        },
        "headers": {"X-Key": "k"},
    }
    with Camera(tmp_path, notify={"requests": [request]}) as camera:
        camera.detector.zone = ZONE
        camera.fight()
    (seen,), end = http.seen, camera.events[-1].model_dump(mode="json")
    assert [unquote(part) for part in urlsplit(seen.path).path.split("/")] == ["", TOKEN, ZONE]
    assert query(seen.path) == {"z": ZONE, "t": end["time"], "m": ""}
    assert seen.body == {
        "text": f"at {ZONE}, test false",
        "list": [end["score"], False, None, 30, "30", True],
    }
    assert (seen.method, seen.headers["X-Key"]) == ("PUT", "k")
    assert seen.headers["Authorization"] == f"Basic {base64.b64encode(b'cam:p@ss').decode()}"


def test_a_request_waits_across_a_restart_and_no_secret_shows(tmp_path, http, caplog):
    caplog.set_level(logging.DEBUG)
    http.status = lambda body: 503
    url = http.url.replace("//", f"//cam:{TOKEN}@")
    request = {"url": url, "json": {"key": TOKEN, "late": "{delayed}"}, "headers": {"X-Key": TOKEN}}
    with Camera(tmp_path, notify={"requests": [request]}) as camera:
        camera.fight()
        wait_for(lambda: "the request to 127.0.0.1" in camera.problems.get("notify", ""))
    shown = command.fightcam("check-config", tmp_path / "fightcam.yaml", "--json").stdout
    written = [
        path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and "yaml" not in path.name
    ]
    ours = "".join(record.getMessage() for record in caplog.records if record.name.startswith("fightcam"))
    assert TOKEN not in shown + ours and not any(TOKEN.encode() in content for content in written)
    http.status = lambda body: 200
    with Camera(tmp_path, keep_file=True):
        wait_for(lambda: http.taken == [{"key": TOKEN, "late": True}])


def test_a_request_can_wait_for_a_fight_that_nobody_answers(tmp_path, http):
    request = {"when": ["unanswered", "acknowledged"], "url": http.url, "json": ["{event_type}", "{id}"]}
    with Camera(tmp_path, notify={"requests": [request], "escalate": {"after_s": 10}}) as camera:
        first, second = camera.fight(), camera.fight()
        camera.service.acknowledge(first.id)
        wait_for(lambda: len(http.taken) == 2)
    assert http.taken == [["acknowledged", first.id], ["unanswered", second.id]]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("url: 'http://nvr/s3cret/{camra}'", "url: has an unknown name in braces"),
        ("{url: 'http://nvr/', json: {a: ['{s3cret}']}}", "json: has an unknown name in braces"),
        ("{url: 'http://nvr/', json: {score: {score}}}", "single quotes"),
        ("url: 'http://{camera}/s3cret'", "needs a fixed host"),
        ("url: 'http://user:s3cret/x@nvr/'", "%2F"),
        ("url: 'http://nvr/?pw=s3cret#1'", "%23"),
        ("url: 'nvr/s3cret'", "starts with http"),
        ("{url: 'http://nvr/', method: GET, json: {a: s3cret}}", "a GET has no json"),
        ("{url: 'http://nvr/', when: fight}", "when[0]: must be 'fight_start'"),
        ("{url: 'http://nvr/', headers: {X-Key: 's3creté'}}", "plain ASCII"),
        ("method: GET", "url: is missing"),
    ],
)
def test_a_bad_request_is_named_without_being_shown(tmp_path, entry, words):
    with pytest.raises(ConfigError) as error:
        parse_config(f"notify:\n  requests:\n    - {entry}\n", tmp_path / "fightcam.yaml")
    assert "line 3" in str(error.value) and words in str(error.value) and "s3cret" not in str(error.value)
