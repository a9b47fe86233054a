"""Makes events, and hands each to every output."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from fightcam.config.schema import Config
from fightcam.detection.episodes import Episode
from fightcam.events import Alert, EndReason, Event, EventType, ScoreCurve, new_event_id
from fightcam.evidence.recorder import Recorder
from fightcam.frames import Box, Frame
from fightcam.outputs.answers import Answers
from fightcam.outputs.output import OutputContext
from fightcam.outputs.registry import OUTPUTS

TEST_ALARM_S = 3.0


class Alerts:
    """Turns one camera's episodes into events for its outputs. Only the loop's thread calls it."""

    def __init__(self, context: OutputContext, on_event: Callable[[Event], object]) -> None:
        self.current: Event | None = None
        """The start of the fight, or test, that is going on."""

        self.counts: Counter[str] = Counter(fight_start=0, fight_end=0, pre_fight=0, test=0)
        self.simulated = False
        self.outputs = [kind(context) for kind in OUTPUTS]
        self.recorder = Recorder(context.config, context.health, context.device.clock, context.device.archive)
        self._config = context.config
        self._clock, self._journal = context.device.clock, context.device.journal
        self._on_event = on_event
        self._answers = context.device.shared(Answers)

    def start(self) -> None:
        self.recorder.start()
        for output in self.outputs:
            output.start()

    def close(self, removed: bool = False) -> None:
        for output in self.outputs:
            output.stop(removed)
        self.recorder.close()

    def configure(self, config: Config) -> None:
        self._config = config
        self.recorder.configure(config)
        for output in self.outputs:
            output.configure(config)

    def report_health(self) -> None:
        """Reports any output that hangs. Like `set_state`, it is safe from any thread."""
        self.recorder.report_health()
        for output in self.outputs:
            output.report_health()

    def set_state(self, state: Mapping[str, str]) -> None:
        for output in self.outputs:
            output.set_state(state)

    def silence(self) -> None:
        for output in self.outputs:
            output.silence()

    def begin(self, episode: Episode, threshold: float, frame: Frame | None, trace: ScoreCurve) -> None:
        event = self._event("fight_start", episode.score, episode.box, episode.zone, threshold=threshold)
        self._begin(Alert(event, self._clock.monotonic(), frame, episode.start_s, episode.alert_s, trace))

    def begin_test(self, frame: Frame | None) -> None:
        event = self._event("fight_start", 1.0, Box(0.25, 0.25, 0.5, 0.5), None, test=True)
        now_s = frame.time_s if frame else 0.0
        self._begin(Alert(event, self._clock.monotonic(), frame, now_s, now_s))

    def end(self, reason: EndReason, episode: Episode | None = None, trace: ScoreCurve | None = None) -> None:
        """Sends `fight_end` for the current alert, if there is one. A test alarm has no `episode`."""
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
        self._send(Alert(event, self._clock.monotonic(), trace=trace))

    def advise(self, score: float, box: Box, zone: str | None) -> None:
        """Sends a `pre_fight` warning. It is not stored, and never reaches the relay."""
        event = self._event("pre_fight", score, box, zone)
        alert = Alert(event, self._clock.monotonic())
        alert.is_stored.set()
        self._hand_out(alert)

    def _begin(self, alert: Alert) -> None:
        self.current = alert.event
        self._send(alert)

    def _silence_unless_replaced(self, start: Event) -> None:
        """Silences the outputs, unless they now sound for a later alert."""
        if self.current is None or self.current is start:
            self.silence()

    def _send(self, alert: Alert) -> None:
        self._journal.add(alert)  # first, so that it is stored before it is crossed off
        self.recorder.send(alert)
        self._hand_out(alert)

    def _hand_out(self, alert: Alert) -> None:
        for output in self.outputs:
            output.send(alert)
        event = alert.event
        if event.event_type == "fight_start":  # after the outputs, or there would be nothing to take back
            self._answers.add(event, partial(self._silence_unless_replaced, event))
        if not event.test:
            self.counts[event.event_type] += 1
        elif event.event_type == "fight_start":
            self.counts["test"] += 1
        self._on_event(event)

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
