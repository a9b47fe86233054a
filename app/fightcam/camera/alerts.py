"""Makes events, and hands each to every output."""

import time
from collections import Counter
from collections.abc import Callable

from fightcam.clock import WallClock
from fightcam.config.schema import Config
from fightcam.detection.episodes import Episode
from fightcam.events import Alert, EndReason, Event, EventType, ScoreCurve, new_event_id
from fightcam.evidence.archive import Archive
from fightcam.evidence.journal import Journal
from fightcam.evidence.recorder import Recorder
from fightcam.frames import Box, Frame
from fightcam.health import Health
from fightcam.outputs.gpio import Relay
from fightcam.outputs.mqtt import Mqtt
from fightcam.worker import Worker

TEST_ALARM_S = 3.0
NO_OUTPUT = "No alert output is set, so nobody will be told of a fight. Set mqtt.host or gpio.pin."


def has_output(config: Config) -> bool:
    return bool(config.mqtt.host) or config.gpio.pin is not None


class Alerts:
    """No method but `close` waits. For one thread, the loop's."""

    def __init__(
        self,
        config: Config,
        health: Health,
        clock: WallClock,
        on_event: Callable[[Event], object],
        on_command: Callable[[str, str], None] = lambda name, text: None,
    ) -> None:
        self.current: Event | None = None
        """The start of the fight, or test, that is going on."""

        self.counts: Counter[str] = Counter(fight_start=0, fight_end=0, pre_fight=0, test=0)
        self.simulated = False
        self._config = config
        self._clock = clock
        self._on_event = on_event
        self.relay = Relay(health)
        self.journal = Journal(config, health, clock, lambda events: self.mqtt.send_backlog(events))
        self.mqtt: Mqtt = Mqtt(config, health, self.journal.delivered, on_command)
        self._archive = Archive(config, health, self.journal)
        self.recorder = Recorder(config, health, self._archive)
        self._listener = Worker("console", health)
        # In the order of closing: each may still hand work to a later one.
        self.workers = (self.relay, self.mqtt, self.recorder, self._archive, self.journal, self._listener)

    def start(self) -> None:
        self.configure(self._config)
        for worker in self.workers:
            worker.start()

    def close(self) -> None:
        for worker in self.workers:
            worker.close()

    def configure(self, config: Config) -> None:
        self._config = config
        self.relay.configure(config.gpio)
        for output in (self.journal, self.mqtt, self._archive, self.recorder):
            output.configure(config)

    def begin(self, episode: Episode, threshold: float, frame: Frame | None, trace: ScoreCurve) -> None:
        event = self._event("fight_start", episode.score, episode.box, episode.zone, threshold=threshold)
        self._begin(Alert(event, time.monotonic(), frame, episode.start_s, episode.alert_s, trace))

    def begin_test(self, frame: Frame | None) -> None:
        event = self._event("fight_start", 1.0, Box(0.25, 0.25, 0.5, 0.5), None, test=True)
        now_s = frame.time_s if frame else 0.0
        self._begin(Alert(event, time.monotonic(), frame, now_s, now_s))

    def end(self, reason: EndReason, episode: Episode | None = None, trace: ScoreCurve | None = None) -> None:
        """A test has no episode."""
        start, self.current = self.current, None
        if start is None:
            return
        known = {"id": start.id, "threshold": start.threshold, "test": start.test, "reason": reason}
        if episode is None or episode.end_s is None:
            event = self._event("fight_end", start.score, start.box, None, duration_s=TEST_ALARM_S, **known)
        else:
            duration_s = round(episode.end_s - episode.start_s, 2)
            event = self._event(
                "fight_end", episode.score, episode.box, episode.zone, duration_s=duration_s, **known
            )
        if reason == "over":
            self.relay.fight_ended()
        else:
            self.relay.release()
        self._send(Alert(event, time.monotonic(), trace=trace))

    def advise(self, score: float, box: Box, zone: str | None) -> None:
        """An early warning. It is not stored, and never reaches the relay."""
        event = self._event("pre_fight", score, box, zone)
        alert = Alert(event, time.monotonic())
        alert.kept.set()
        self.mqtt.send(alert)
        self._tell(event)

    def _begin(self, alert: Alert) -> None:
        self.current = alert.event
        self.relay.fight_started()
        self._send(alert)

    def _send(self, alert: Alert) -> None:
        self.journal.add(alert)  # first, so that it is stored before it is crossed off
        self.mqtt.send(alert)
        self.recorder.send(alert)
        self._tell(alert.event)

    def _tell(self, event: Event) -> None:
        if not event.test:
            self.counts[event.event_type] += 1
        elif event.event_type == "fight_start":
            self.counts["test"] += 1
        self._listener.submit(lambda: self._on_event(event), event)

    def _event(
        self, kind: EventType, score: float, box: Box | None, zone: str | None, **more: object
    ) -> Event:
        now = self._clock.now()
        fields = {
            "id": new_event_id(now),
            "event_type": kind,
            "camera": self._config.name,
            "time": now.replace(microsecond=now.microsecond // 1000 * 1000),
            "score": round(float(score), 4),
            "box": box and [round(float(value), 4) for value in box],
            "zone": zone,
            "simulated": self.simulated,
            "clock_synced": self._clock.synchronised(),
        }
        return Event.model_validate(fields | more)
