"""The last seconds of one camera, compressed, in bounded memory."""

from collections import deque

from fightcam.frames import Packet

_LATEST_ALERT_S = 15.0  # after a fight's start: a slow board's look may have to wait for the one before


class PreRoll:
    """A buffer of packets, in groups: a key frame, and the packets that depend on it."""

    def __init__(self) -> None:
        self._groups: deque[list[Packet]] = deque()
        self._size_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._groups)

    def add(self, packet: Packet) -> None:
        if packet.is_key:
            self._groups.append([])
        if self._groups:
            self._groups[-1].append(packet)
            self._size_bytes += len(packet.data)

    def clear(self) -> None:
        self._groups.clear()
        self._size_bytes = 0

    def since(self, time_s: float) -> list[Packet]:
        """The packets from the key frame that this time needs; at least the last group."""
        wanted = (group for group in self._groups if group[-1].time_s >= time_s or group is self._groups[-1])
        return [packet for group in wanted for packet in group]

    def trim(self, needed_from_s: float, max_bytes: int) -> None:
        """Drops old packets. If those still needed do not fit, it thins them evenly and keeps their start."""
        groups = self._groups
        while len(groups) > 1 and groups[0][-1].time_s < needed_from_s - _LATEST_ALERT_S:
            self._drop(0)
        while self._size_bytes > max_bytes:
            if len(groups) > 1 and groups[0][-1].time_s < needed_from_s:
                self._drop(0)
            elif len(groups) > 2:
                self._drop_last_of(min(range(1, len(groups) - 1), key=self._gap_after_s))
            else:
                self._drop(0)

    def _gap_after_s(self, index: int) -> float:
        """The gap in time that dropping this group's last packet would leave."""
        group = self._groups[index]
        before = group[-2] if len(group) > 1 else self._groups[index - 1][-1]
        return self._groups[index + 1][0].time_s - before.time_s

    def _drop_last_of(self, index: int) -> None:
        self._size_bytes -= len(self._groups[index].pop().data)
        if not self._groups[index]:
            del self._groups[index]

    def _drop(self, index: int) -> None:
        self._size_bytes -= sum(len(packet.data) for packet in self._groups[index])
        del self._groups[index]
