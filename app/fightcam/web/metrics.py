"""Prometheus metrics. They are read from the service when scraped, so the loop keeps no second set."""

from collections.abc import Iterator

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.registry import Collector

from fightcam.camera.camera import Camera
from fightcam.service.supervisor import Service

_PEAK_S = 60.0


class _CameraCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        families: dict[str, Metric] = {}
        for name, camera in self._service.cameras.items():
            for metric in self._of(camera):
                if self._service.config.cameras:
                    metric.samples = [
                        one._replace(labels=one.labels | {"camera": name}) for one in metric.samples
                    ]
                if (family := families.setdefault(metric.name, metric)) is not metric:
                    family.samples += metric.samples
        return iter(families.values())

    def _of(self, camera: Camera) -> Iterator[Metric]:
        status = camera.status()
        peak = None if status.score is None else camera.scores.recent(_PEAK_S).peak
        gauges = (
            ("frame_rate_hertz", "Frames taken from the camera a second.", status.frame_rate_hz),
            ("analysis_rate_hertz", "Frames analysed a second.", status.analysis_rate_hz),
            ("score", "The latest score, from 0 to 1.", status.score),
            ("score_peak", "The highest score of the last minute.", peak),
            ("threshold", "The threshold in force.", status.rules.threshold),
            ("armed", "1 while alerts are raised.", status.armed),
            (
                "fight",
                "1 during a fight, but not a test.",
                status.fight is not None and not status.fight.test,
            ),
            ("healthy", "1 while there is no problem.", not status.problems),
            ("broker_connected", "1 while the MQTT broker is connected.", status.broker_connected),
            ("events_waiting", "Messages that the broker has yet to confirm.", status.events_waiting),
            ("temperature_celsius", "The processor's temperature.", status.temperature_c),
        )
        for name, meaning, value in gauges:
            if value is not None:
                yield GaugeMetricFamily(f"fightcam_{name}", meaning, float(value))
        counters = (
            ("frames", "Frames that the camera delivered.", status.frames),
            ("dropped_frames", "Frames dropped because the loop was busy.", status.dropped_frames),
            ("analysed_frames", "Frames that were given a score.", status.analysed_frames),
        )
        for name, meaning, count in counters:
            yield CounterMetricFamily(f"fightcam_{name}", meaning, count)

        events = CounterMetricFamily("fightcam_events", "Events raised.", labels=["type"])
        for kind, count in status.events.items():
            events.add_metric([kind], count)
        stages = SummaryMetricFamily(
            "fightcam_stage_seconds", "Time in each stage of the loop.", labels=["stage"]
        )
        for name, stage in status.stages.items():
            stages.add_metric([name], stage.calls, stage.total_s)
        problems = GaugeMetricFamily("fightcam_problem", "1 for each present problem.", labels=["code"])
        for code in status.problems:
            problems.add_metric([code], 1)
        yield from (events, stages, problems)


def metrics_routes(service: Service) -> Blueprint:
    routes = Blueprint("metrics", __name__)
    registry = CollectorRegistry()
    registry.register(_CameraCollector(service))
    ProcessCollector(registry=registry)

    @routes.get("/metrics")
    def scrape() -> Response:
        return Response(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")

    return routes
