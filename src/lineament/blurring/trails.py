"""Heads through a video: joined into trails, which reach over gaps and beyond their first and last sight."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from lineament.blurring.heads import Evidence, Head, HeadFinder, distinct
from lineament.compute.threads import ordered_map
from lineament.core.types import Pixels
from lineament.detection.search import TURNS
from lineament.shapes import geometry
from lineament.tracking.tracker import Tracker

Trail = list[tuple[float, Head]]  # by rising time

_ROUND = 0.25  # seconds in which every rotation is searched once
_GAP, _DOUBTFUL_GAP = 1.0, 0.3  # seconds over which two sights are joined
# Seconds that a trail is drawn out at each end: so much for each sure sight, up to the most.
_FOR_A_SIGHT, _MOST_BEYOND = 0.15, 0.5
_LASTING = 0.1  # seconds of frames in which a doubtful head must be seen to be more than a flicker
_SPEED = 4  # radii a second that an unseen head may move
_GROWTH = 0.5  # radii a second by which a cover grows while its head is unseen


def heads_in_frames(finder: HeadFinder, frames: Iterable[tuple[Pixels, float]]) -> list[list[Head]]:
    """What to cover in each frame."""

    def look(task: tuple[Pixels, float, list[int]]) -> tuple[Pixels, float, list[Head]]:
        pixels, time, turns = task
        return pixels, time, finder.in_frame(pixels, turns)

    # The tracker holds on to a face that rolls or turns further than the detector can follow.
    tracker, times, seen = Tracker(finder.model, min_size=finder.min_size, smooth=False), [], []
    for pixels, time, heads in ordered_map(look, _with_turns(frames)):
        boxes = np.reshape([face.box for face in tracker.update(pixels, time)], (-1, 4))
        times.append(time)
        seen.append(distinct([*heads, *map(Head.at, geometry.box_frames(boxes))]))
    return fill_in(times, seen)


def _with_turns(frames: Iterable[tuple[Pixels, float]]) -> Iterator[tuple[Pixels, float, list[int]]]:
    """The frames on a clock that only runs forwards, each with its share of the rotations."""
    last, clock, turn = None, 0.0, 0
    for pixels, time in frames:
        step = _ROUND if last is None else time - last if time > last else 1 / 30
        count = min(int(np.ceil((TURNS - 1) * step / _ROUND)), TURNS - 1)
        last, clock, turn = time, clock + step, turn + count
        yield pixels, clock, [1 + k % (TURNS - 1) for k in range(turn - count, turn)]


def fill_in(times: list[float], seen: list[list[Head]]) -> list[list[Head]]:
    """For each of the rising `times`, the heads that were seen then, and those that must have been there."""
    covers: list[list[Head]] = [[] for _ in times]
    for trail in _trails(times, seen):
        sure = sum(head.evidence == Evidence.SURE for _, head in trail)
        beyond = min(_FOR_A_SIGHT * sure, _MOST_BEYOND)
        if not sure and len(trail) < _LASTING * (len(times) - 1) / (times[-1] - times[0] + _LASTING):
            continue
        for time, head in trail:
            covers[bisect_left(times, time)].append(head)
        for (start, one), (end, other) in pairwise(trail):
            for i in range(bisect_right(times, start), bisect_left(times, end)):
                share, unseen = (times[i] - start) / (end - start), min(times[i] - start, end - times[i])
                radius = max(one.radius, other.radius) * (1 + _GROWTH * unseen)
                covers[i].append(Head(one.centre + share * (other.centre - one.centre), radius))
        for (time, head), (then, inner) in ((trail[0], trail[:5][-1]), (trail[-1], trail[-5:][0])):
            velocity = (head.centre - inner.centre) / (time - then) if time != then else 0
            for i in range(bisect_left(times, time - beyond), bisect_right(times, time + beyond)):
                if not trail[0][0] <= times[i] <= trail[-1][0]:
                    # It may have stopped, or gone on as it did.
                    radius = head.radius * (1 + _GROWTH * abs(times[i] - time))
                    covers[i] += [Head(head.centre + v * (times[i] - time), radius) for v in (0, velocity)]
    return list(map(distinct, covers))


def _trails(times: list[float], seen: list[list[Head]]) -> Iterator[Trail]:
    """Each head goes to the nearest trail that can have reached it. A doubtful one must be close by."""
    trails: list[Trail] = []
    for time, heads in zip(times, seen, strict=True):
        yield from (trail for trail in trails if time - trail[-1][0] > _GAP)
        trails = [trail for trail in trails if time - trail[-1][0] <= _GAP]
        free = list(trails)
        for head in heads:
            reach, gap = (_SPEED, _GAP) if head.evidence == Evidence.SURE else (0, _DOUBTFUL_GAP)
            near = [
                (abs(head.centre - last.centre) / last.radius + time - then, i)
                for i, (then, last) in enumerate(trail[-1] for trail in free)
                if abs(head.centre - last.centre) <= last.radius * min(0.5 + reach * (time - then), 2.5)
                and 0.65 < head.radius / last.radius < 1.5
                and time - then <= gap
            ]
            if near:
                free.pop(min(near)[1]).append((time, head))
            else:
                trails.append([(time, head)])
    yield from trails
