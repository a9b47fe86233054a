"""Lets other threads have a camera's loop do something."""

import logging
import queue
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from fightcam.errors import FightcamError

log = logging.getLogger(__name__)

T = TypeVar("T")

_ANSWER_S = 10.0


class Requests:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._waiting: queue.Queue[tuple[Callable[[], object], Future]] = queue.Queue(100)

    def post(self, request: Callable[[], T]) -> Future[T]:
        answer: Future[T] = Future()
        try:
            self._waiting.put_nowait((request, answer))
        except queue.Full:
            log.warning("too many requests are waiting, so one is dropped")
            answer.set_exception(FightcamError("The camera is busy. Try again."))
        self._wake()
        return answer

    def ask(self, request: Callable[[], T]) -> T:
        answer = self.post(request)
        try:
            return answer.result(_ANSWER_S)
        except TimeoutError:
            answer.cancel()
            raise FightcamError("The camera does not respond.") from None

    def answer_one(self, settle: Callable[[], None]) -> None:
        """Runs one request. `settle` runs before the answer, so that the caller sees the effect at once."""
        if self._waiting.empty():
            return
        request, answer = self._waiting.get()
        if not self._waiting.empty():
            self._wake()
        if answer.set_running_or_notify_cancel():
            try:
                result = request()
            except FightcamError as error:
                answer.set_exception(error)
            else:
                settle()
                answer.set_result(result)
