"""A video's sound, carried over to a new file in step with its frames."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_RATE = 48_000  # which every encoder takes


class Sound:
    """Every sound track of `source`: copied if `as_it_is` or already in `codec`, else encoded anew."""

    def __init__(self, av: Any, source: Any, target: Any, origin: float, codec: str, as_it_is: bool) -> None:
        self._av, self._target, self._origin = av, target, origin
        self._tracks: dict[Any, tuple[Any, bool]] = {}
        for track in source.streams.audio:
            # A phone's spatial sound has no decoder, and comes beside an ordinary track.
            if (decoder := track.codec_context) is None:
                continue
            if as_it_is or decoder.codec.id == av.Codec(codec, "w").id:
                self._tracks[track] = target.add_stream_from_template(track, opaque=True), True
            else:
                layout = "mono" if decoder.channels == 1 else "stereo"
                self._tracks[track] = target.add_stream(codec, _RATE, layout=layout, bit_rate=160_000), False
        self._packets = self._read(source) if self._tracks else iter(())
        self._next = next(self._packets, None)

    def add_until(self, time: float) -> None:
        while (packet := self._next) is not None and packet.pts * packet.time_base < time:
            track, copied = self._tracks[packet.stream]
            if copied:
                packet.stream = track
                self._target.mux(packet)
            else:
                self._encode(packet, track)
            self._next = next(self._packets, None)

    def finish(self) -> None:
        for track, copied in self._tracks.values():
            if not copied:
                self._target.mux(track.encode())

    def _encode(self, packet: Any, track: Any) -> None:
        try:
            frames = packet.decode()
        except self._av.FFmpegError:  # a player passes over it too
            return
        for frame in frames:
            self._target.mux(track.encode(frame))

    def _read(self, source: Any) -> Iterator[Any]:
        """The packets, with times on the frames' clock that only rise, as a container demands."""
        last: dict[Any, int] = {}
        with suppress(self._av.FFmpegError):  # reading the frames reports the damage
            for packet in source.demux(list(self._tracks)):
                if packet.size and packet.pts is not None:
                    stamp = packet.pts - round(self._origin / packet.time_base)
                    if stamp > last.get(packet.stream, stamp - 1):
                        packet.pts = packet.dts = last[packet.stream] = stamp
                        yield packet
