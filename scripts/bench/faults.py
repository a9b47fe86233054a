"""Kills the camera, takes its broker away and crowds it, then counts what was lost or left on.

The service, its store and Mosquitto are real. The GPIO board is the tests' fake, and scores are painted
into the picture so that fights come thick and fast. The exit status is 1 if any count that must be 0 is not.
"""

import argparse
import itertools
import json
import logging
import multiprocessing
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fightcam.config import fields
from fightcam.evidence.spool import SPOOL_FILE
from fightcam.evidence.store import EventStore
from fightcam.frames import Frame
from fightcam.progress import with_progress
from fightcam.sources.live import Source
from support.broker import Broker, Subscriber
from support.camera import CALM, FIGHT, QUICK, Camera, Scene, footage, write_config
from support.gpio import FakeBoard
from support.process import fightcam, finished
from support.video import write_video
from support.waiting import wait_for

HOLD = {"pin": 17, "mode": "hold"}
EVIDENCE = {"enabled": True, "pre_roll_s": 1, "post_roll_s": 0.2, "min_free_mb": 50}
KINDS = ("fight_start", "fight_end")

Counts = tuple[dict[str, int], dict[str, int]]
"""What happened, and what must be 0."""


def delivery(store: EventStore, heard: Any) -> Counts:
    stored = [(event.id, kind) for event in reversed(store.recent(None)) for kind in KINDS]
    arrivals = [(event["id"], event["event_type"]) for event in heard.events()]
    known, arrived = set(stored), set(arrivals)
    firsts = [pair for pair in dict.fromkeys(arrivals) if pair in known]
    happened = {
        "events stored": len(stored),
        "arrived marked as delayed": sum(event["delayed"] for event in heard.events()),
        "arrived twice, with the same id": len(arrivals) - len(set(arrivals)),
    }
    expected = [pair for pair in stored if pair in arrived]
    return happened, {
        "stored events lost": len(stored) - len(firsts),
        "events that arrived, but were never stored": len(set(arrivals) - known),
        "fights left open": len(
            {event_id for event_id, kind in arrivals if (event_id, KINDS[1]) not in arrived}
        ),
        "events out of order": sum(one != other for one, other in zip(firsts, expected, strict=True)),
    }


def kills(folder: Path, broker: Any, heard: Any, count: int, chance: random.Random) -> Counts:
    board = FakeBoard(folder / "dev")
    pictures = (frame.bgr() for frame in footage(*[(0.3, CALM), (0.7, FIGHT)] * 90, fps=20).frames())
    video = write_video(folder / "fights.mp4", pictures, fps=20)
    settings = {"mqtt": broker.settings, "gpio": HOLD, "evidence": EVIDENCE}
    config = write_config(folder, camera={"source": video}, **settings)
    store = EventStore(folder / "store", folder / "store/media")
    seen: set[str] = set()
    during_alarm = relay_on = damaged = while_locked = 0
    for _ in with_progress(range(count), "Killing", count):
        with (
            ExitStack() as lock,
            fightcam(board, "run", "--config", config, stdout=subprocess.DEVNULL) as process,
        ):
            process.stderr.readline()  # the imports are over; from here on it writes and connects
            life_s = chance.uniform(0, 0.2) if chance.random() < 0.2 else chance.uniform(0, 3)
            if (
                store.database.exists and chance.random() < 0.3
            ):  # another program locks the store, perhaps from the start
                free_s = chance.choice((0, chance.uniform(0, life_s)))
                time.sleep(free_s)
                lock.enter_context(closing(sqlite3.connect(store.path))).execute("BEGIN EXCLUSIVE")
                life_s, while_locked = life_s - free_s, while_locked + 1
            time.sleep(life_s)
            process.kill()
            process.wait()
        during_alarm += board.levels()[-1:] == [1]
        finished(board, "run", "--release-relay", "--config", config)  # as the unit's ExecStopPost
        relay_on += board.levels()[-1]
        wait_for(lambda: heard.catch_up() or heard.last("available") != "online")
        if store.path.exists():
            with closing(sqlite3.connect(store.path)) as db:
                damaged += db.execute("PRAGMA integrity_check").fetchone() != ("ok",)
        seen |= {event.id for event in store.recent(None)}

    board.install()
    with Camera(folder, **settings) as camera:
        wait_for(
            lambda: heard.last("available") == "online" and not (store.path.parent / SPOOL_FILE).exists()
        )
        wait_for(lambda: all(event.end for event in store.recent(None)) and not store.waiting())
        wait_for(lambda: not any(store.media.glob("*.part")))
        camera.watch()
    heard.catch_up()
    fight, stale = None, 0
    for message in heard.messages:
        fight = message.payload if message.topic.endswith("/fight") else fight
        stale += message.payload == b"online" and fight != b"OFF"
    events = store.recent(None)
    happened, faults = delivery(store, heard)
    happened = {
        "kills": count,
        "kills while the relay was on": during_alarm,
        "kills while the store was locked": while_locked,
        **happened,
    }
    happened["clips kept"] = sum(event.clip is not None for event in events)
    return happened, faults | {
        "stored events that vanished": len(seen - {event.id for event in events}),
        "damaged stores": damaged,
        "clips that do not play": sum(not plays(event.clip) for event in events if event.clip),
        "stray files": sum(path.suffix not in (".jpg", ".mp4") for path in store.media.iterdir()),
        "relays left on": relay_on,
        "came online with fight ON": stale,
    }


def plays(clip: Path) -> bool:
    check = ["ffmpeg", "-v", "error", "-xerror", "-threads", "1", "-i", str(clip), "-f", "null", "-"]
    return subprocess.run(check, capture_output=True).returncode == 0


def outages(folder: Path, broker: Any, heard: Any, count: int, chance: random.Random) -> Counts:
    """Three in four are restarts of the broker. In the rest it hangs with its sockets open."""
    board, left_on = FakeBoard(folder / "dev").install(), 0
    with Camera(folder, mqtt=broker.settings, gpio=HOLD) as camera:
        for index in with_progress(range(count), "Cutting off the broker", count):
            hangs = index % 4 == 3
            if chance.random() < 0.7:
                camera.start_fight()
            broker.signal(signal.SIGSTOP) if hangs else broker.stop()
            until = time.monotonic() + chance.uniform(0.2, 15)
            while time.monotonic() < until:
                camera.scene.score = chance.choice((CALM, FIGHT))
                time.sleep(chance.uniform(0.05, 0.8))
            broker.signal(signal.SIGCONT) if hangs else broker.start()
            camera.scene.score = CALM
            camera.watch(20)
            wait_for(lambda: not camera.problems and not camera.service.camera().status().events_waiting)
            try:
                wait_for(
                    lambda: heard.catch_up() or (heard.last("fight"), board.levels()[-1]) == ("OFF", 0), 5
                )
            except TimeoutError:
                left_on += 1
    heard.catch_up()
    happened, faults = delivery(camera.service.store, heard)
    unstored = len(camera.events) - happened["events stored"]
    return {"outages": count, **happened}, faults | {"events not stored": unstored, "alarms left on": left_on}


def fleet_member(folder: Path, serial: int, mqtt: dict, all_online: Any, done: Any) -> None:
    def frames() -> Generator[Frame, None, None]:
        """Only the frames that matter, as fifty cameras share this computer."""
        scene, times_s = Scene(), itertools.count(0, 0.1)
        while not all_online.wait(2):
            yield scene.frame(next(times_s))
        for scene.score in [FIGHT] * 3 + [CALM] * 3:
            yield scene.frame(next(times_s))
        while not done.wait(2):
            yield scene.frame(next(times_s))

    logging.disable(logging.WARNING)
    folder.mkdir()
    (folder / "serial-number").write_text(f"{serial:016x}\0")
    fields._IDENTITY_FILES = (folder / "serial-number", Path("/etc/machine-id"))
    card = {"mqtt": mqtt, "detection": QUICK, "storage": {"path": "."}}  # it names no camera
    (folder / "fightcam.yaml").write_text(json.dumps(card))
    with Camera(folder, source=Source("footage", frames, finite=True, can_wait=True), keep_file=True):
        done.wait()


def fleet(folder: Path, broker: Any, heard: Any, count: int, chance: random.Random) -> Counts:
    """Copies of one card, which differ only in their boards' serial numbers, all alert at once."""
    context = multiprocessing.get_context("forkserver")  # the processes share their imports' memory
    context.set_forkserver_preload(
        [name for name in sys.modules if name.startswith(("fightcam.", "support."))]
    )
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[2] / "tests")
    all_online, done, members = context.Event(), context.Event(), []
    try:
        for index in with_progress(range(count), "Starting cameras", count):
            arguments = (folder / str(index), 0x1000_0000 + index, broker.settings, all_online, done)
            members.append(context.Process(target=fleet_member, args=arguments))
            members[-1].start()
            wait_for(lambda: len(heard.texts("available")) >= len(members), 300)
        all_online.set()
        with suppress(TimeoutError):  # what is missing is counted below
            wait_for(lambda: len(heard.texts("fight")) >= 3 * count, 120)
        heard.catch_up()
        names = {message.topic.split("/")[1] for message in heard.messages if message.payload == b"online"}
        states = [(heard.texts(f"{name}/available"), heard.texts(f"{name}/fight")) for name in names]
    finally:
        all_online.set()
        done.set()
        for member in members:
            member.join()
    entities = [
        part["unique_id"]
        for text in heard.texts("config")
        for part in json.loads(text)["components"].values()
        if "unique_id" in part
    ]
    own = [(event["camera"], event["event_type"]) for event in heard.events()]
    return {"cameras": count, "events": len(own), "Home Assistant entities": len(entities)}, {
        "shared names": count - len(names),
        "shared event ids": count - len({event["id"] for event in heard.events()}),
        "shared entity ids": len(entities) - len(set(entities)),
        "cameras without exactly one start and end": sum(
            [kind for camera, kind in own if camera == name] != list(KINDS) for name in names
        ),
        "cameras thrown off, or with a wrong state": sum(
            state != (["online"], ["OFF", "ON", "OFF"]) for state in states
        ),
    }


def main() -> int:
    trials: dict[str, tuple[Callable[..., Counts], int]] = {
        "kills": (kills, 1000),
        "outages": (outages, 100),
        "cameras": (fleet, 50),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    for name, (_, count) in trials.items():
        parser.add_argument(f"--{name}", type=int, default=count, help=f"0 skips it (default: {count})")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    failed = False
    for name, (trial, _) in trials.items():
        if count := getattr(options, name):
            with (
                TemporaryDirectory() as folder,
                Broker(Path(folder, "broker"), persistent=True) as broker,
                Subscriber(broker) as heard,
            ):
                happened, faults = trial(Path(folder), broker, heard, count, random.Random(options.seed))
            for label, number in (happened | faults).items():
                print(f"{number:6}  {label}{'  FAILED' if number and label in faults else ''}")
            print(flush=True)
            failed |= any(faults.values())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
