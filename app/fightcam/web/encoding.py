"""The clips that are being encoded for viewers. Each ends when its viewer goes away."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain

from werkzeug.exceptions import ServiceUnavailable
from werkzeug.wsgi import ClosingIterator

from fightcam.errors import OutputError
from fightcam.evidence.event_media import EventMedia
from fightcam.service.supervisor import Service

_MAX_AT_ONCE = 3  # each holds one of the server's threads


class Encodings:
    def __init__(self, service: Service) -> None:
        self.progress: dict[str, float] = {}
        """The share that is done, by job."""

        self._service = service
        self._places = threading.Semaphore(_MAX_AT_ONCE)
        self._turn = threading.Lock()  # they share one core, as the detector needs the others

    def of(self, media: EventMedia, captioned: bool, job: str) -> Iterator[bytes]:
        """An event's clip. It breaks off if the clip is deleted or the masks change meanwhile."""

        def on_progress(share: float) -> None:
            self.progress[job], config = share, self._service.config
            if not media.clip.exists() or (
                config is not media.config and replace(media, config=config).view != media.view
            ):
                raise OutputError("The clip or its masks have changed meanwhile. Try again.")

        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable("Other clips are being prepared. Try again in a moment.")
        try:
            with closing(media.encoded(captioned, on_progress)) as chunks:
                while True:
                    with self._turn:
                        chunk = next(chunks, None)
                    if chunk is None:
                        return
                    yield chunk
        finally:
            self.progress.pop(job, None)
            self._places.release()


def started(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Makes the first chunk now, so that an early failure becomes the request's answer."""
    first = next(chunks)
    return ClosingIterator(chain([first], chunks), getattr(chunks, "close", None))
