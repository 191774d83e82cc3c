"""The report: one HTML page that needs no network or script, with a picture and time plots for each person.

It is written like a table, with a line for each video, so that it grows as they finish and can be resumed.
"""

import base64
import hashlib
import html
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from lineament.core.errors import LineamentError, require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike
from lineament.core.types import Array, Pixels
from lineament.model.face import Face
from lineament.results.records import Encoding, Record, Seen
from lineament.results.settings import source_key
from lineament.shapes.pose import has_pose
from lineament.tracking.blinks import breaks
from lineament.tracking.people import Person

_WIDTH, _HEIGHT, _PORTRAIT = 1000, 100, 192  # a plot's own units, and a picture's pixels
_SECTION = re.compile(rb'<section id="(\w+)" data-settings="([^"]*)">.*</section>\r?\n')
# Each plot: its title, its least range, the events marked in it, and its lines with their signals.
_PLOTS: list[tuple[str, tuple[float, float], str, dict[str, str]]] = [
    ("Eyes open", (0, 0.4), "blink", {"left": "left_eye_ratio", "right": "right_eye_ratio"}),
    ("Mouth open", (0, 0.4), "talking", {"ratio": "mouth_ratio"}),
    ("Smile", (0, 1), "smiling", {"left": "mouthSmileLeft", "right": "mouthSmileRight"}),
    (
        "Brows raised",
        (0, 1),
        "",
        {"left": "browOuterUpLeft", "right": "browOuterUpRight", "inner": "browInnerUp"},
    ),
    ("Head, degrees", (-30, 30), "turned_away", {"yaw": "yaw", "pitch": "pitch", "roll": "roll"}),
    ("Gaze, degrees", (-30, 30), "looking_away", {"yaw": "gaze_yaw", "pitch": "gaze_pitch"}),
    ("Score", (0, 1), "", {"score": "score"}),
]


@cache
def _template() -> Any:
    jinja2 = import_extra("jinja2", "report")
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return pages.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8")).module


class Page(Encoding):
    trailer = b"</body></html>\n"

    def __init__(self, *_: object) -> None:
        super().__init__({"id": str, "settings": str, "html": str})
        self.header = f"{_template().head()}\n".encode()

    def check(self, path: Path, overwrite: bool, resume: bool, inputs: Sequence[PathLike]) -> None:
        valid = path.suffix.lower() in (".html", ".htm")
        require(valid, f"Cannot write the report to {path}. Give a name that ends in .html.")
        super().check(path, overwrite, resume, inputs)

    def _encode(self, records: Sequence[Record], numbers: Array) -> bytes:
        line = '<section id="{}" data-settings="{}">{}</section>\n'
        return "".join(line.format(id, html.escape(how), text) for (id, how, text), *_ in records).encode()

    def recover(self, file: BinaryIO, seen: Seen, cut: bool) -> int:
        if not self.header.startswith(file.read(len(self.header))):
            raise ValueError("it is another page")
        end = 0
        for line in file:
            if found := _SECTION.fullmatch(line):
                seen({"id": found[1].decode(), "settings": html.unescape(found[2].decode())})
                end = file.tell()
            elif line != self.trailer and (line.endswith(b"\n") or not cut):
                raise ValueError("it has been changed")
        return end


def section_id(source: str) -> str:
    return f"v{hashlib.sha256(source_key(source).encode()).hexdigest()[:16]}"


class Portraits:
    """For each track, the picture in which it is seen best: large, well fitted and facing the camera."""

    def __init__(self) -> None:
        self._frames: Counter[int | None] = Counter()
        self._worth: dict[int | None, float] = {}
        self.pictures: dict[int | None, str] = {}

    def consider(self, image: Pixels, faces: Sequence[Face]) -> None:
        for face in faces:
            self._frames[id := face.track_id] += 1
            if self._frames[id] % 10 != 1:
                continue
            x1, y1, x2, y2 = face.box
            half = 0.7 * max(x2 - x1, y2 - y1, 2)
            worth = face.score * min(half, _PORTRAIT)
            if has_pose(face.layout):
                worth *= np.nan_to_num(np.cos(np.radians(face.pose[:2])).prod()) ** 2
            with suppress(LineamentError):  # a model without eyelids
                worth *= np.nan_to_num(min(*face.aspect_ratios[:2], 0.25))
            if id not in self._worth or worth > 1.05 * self._worth[id]:
                box = np.rint(np.array([x1 + x2, y1 + y2] * 2) / 2 + [-half, -half, half, half])
                crop = Image.fromarray(image).crop(tuple(box)).resize((_PORTRAIT, _PORTRAIT))
                crop.save(file := io.BytesIO(), "JPEG", quality=85)
                self._worth[id], self.pictures[id] = worth, base64.b64encode(file.getvalue()).decode()


def section(name: str, people: Sequence[Person], portraits: Portraits, error: str | None) -> str:
    """One line of HTML. The people of a video share their time axis."""
    first = min((person["time"].min() for person in people), default=0)
    span = first, max([first + 0.1, *(person["time"].max() for person in people)])
    cards = [
        {"figures": p.summary, "picture": portraits.pictures[p.track_id], "plots": list(_plots(p, span))}
        for p in people
    ]
    text = _template().video(name, error, cards, list(_ticks(*span)), _WIDTH, _HEIGHT)
    return re.sub(r"\s*\n\s*", " ", str(text))


def _ticks(first: float, last: float) -> Iterator[tuple[float, str]]:
    """Each one's place in percent, and its label."""
    steps = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)
    step = next((step for step in steps if last - first <= 10 * step), 3600 * np.ceil((last - first) / 36000))
    for time in step * np.arange(np.ceil(first / step), last // step + 1):
        label = (
            f"{time:.4g} s"
            if last < 120
            else f"{time // 60:.0f}:{time % 60:0{2 + 2 * (step < 1)}.{int(step < 1)}f}"
        )
        yield round(100 * (time - first) / (last - first), 2), label


def _plots(person: Person, span: tuple[float, float]) -> Iterator[dict[str, Any]]:
    times = person["time"]
    x, gaps = np.interp(times, span, (0, _WIDTH)), np.append(True, breaks(times))
    for title, least, event, lines in _PLOTS:
        if not (own := {label: person[name] for label, name in lines.items() if name in person.signals}):
            continue
        values = np.concatenate([least, *own.values()])
        unit = 10 if least[1] > 1 else 0.1
        low, high = (
            unit * f(g(values[np.isfinite(values)]) / unit) for f, g in ((np.floor, min), (np.ceil, max))
        )
        if event == "blink":
            marks = np.interp(np.reshape([blink[:2] for blink in person.blinks], (-1, 2)), span, (0, _WIDTH))
        else:
            holds = person.states.get(event, np.zeros(len(x), bool))
            starts, ends = holds & (gaps | ~np.roll(holds, 1)), holds & np.roll(gaps | ~holds, -1)
            marks = np.column_stack([x[starts], x[ends]])
        yield {
            "title": title,
            "range": (f"{low:.3g}", f"{high:.3g}"),
            "event": event.replace("_", " "),
            "marks": "".join(f"M{a:.1f} 0h{max(b - a, 1):.1f}V{_HEIGHT}H{a:.1f}z" for a, b in marks),
            "lines": {
                label: _path(x, np.interp(y, (low, high), (_HEIGHT, 0)), gaps) for label, y in own.items()
            },
        }


def _path(x: Array, y: Array, gaps: Array) -> str:
    """A line that breaks at gaps. Each unit of width keeps its extremes, so an hour's blinks show."""
    known = np.isfinite(y)
    x, y, part = x[known], y[known], np.cumsum(gaps | ~known)[known]
    if not len(x):
        return ""
    groups = np.split(np.arange(len(x)), np.flatnonzero(np.diff(x.astype(int)) | np.diff(part)) + 1)
    kept = np.unique([own[pick(y[own])] for own in groups for pick in (np.argmin, np.argmax)])
    moves = np.append(True, np.diff(part[kept]) > 0)
    return "".join(
        f"{'M' if m else 'L'}{a:.1f} {b:.0f}{'h0' * int(m)}"
        for m, a, b in zip(moves, x[kept], y[kept], strict=True)
    )
