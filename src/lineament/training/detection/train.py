"""Training the detector's two networks, each in rounds between which it looks for its own mistakes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from lineament.channels.resampling import crop
from lineament.compute.threads import ordered_map
from lineament.core.errors import require
from lineament.core.types import Array, Floats, Pixels
from lineament.detection.boxes import OUTPUTS, encode
from lineament.detection.detector import WindowDetector
from lineament.detection.scanner import Scanner
from lineament.detection.windows import Verifier, Window
from lineament.shapes import geometry
from lineament.stages.network import Network
from lineament.training.data.lighting import cover, cut_off, relight
from lineament.training.detection.patches import SMALLEST, Cutter, Picture, Scene, usual_aspect, window_round
from lineament.training.settings import Settings, within
from lineament.training.solvers.descent import Plan
from lineament.training.solvers.muon import MuonTrainer

_STEP, _OBJECTS = 256, 104  # samples in one step of descent, and how many of them show an object
_PATCHES = 120_000  # of objects, and of mistakes
_TIGHT = 0.08  # of samples, which look as if their picture ended at the box
_SCENES, _MEMORY = 25_000, 2 * 10**9
_LONG = 2_500_000  # samples, beyond which the limits on patches and memory grow with them
Propose = Callable[[Pixels, np.random.Generator], Array]


class DetectorSettings(Settings, frozen=True):
    """See docs/training.md."""

    kind: Literal["auto", "face", "whole", "train"] = "auto"
    scanner_samples: Annotated[int, within(1000, 10**9)] = 200_000
    verifier_samples: Annotated[int, within(1000, 10**9)] = 150_000
    rounds: Annotated[int, within(1, 100)] = 5
    width: Literal[16, 32, 48, 64] = 32
    deep: bool = False
    roll: Annotated[float, within(0, 180)] = 13.0
    scan_threshold: Annotated[float, within(-20, 20)] = -0.5
    doubtful: Annotated[float, within(-20, 20)] = -1.0
    sure: Annotated[float, within(-20, 20)] = 2.0


class _Pool(NamedTuple):
    """Patches, of which the hard ones are drawn more often."""

    patches: Pixels
    cumulative: Array

    def choose(self, count: int, rng: np.random.Generator) -> Array:
        return np.searchsorted(self.cumulative, rng.random(count) * self.cumulative[-1])


class DetectorTraining:
    def __init__(
        self,
        scenes: Sequence[Scene],
        mirror: bool,
        settings: DetectorSettings,
        seed: int,
        start: WindowDetector | None = None,
    ) -> None:
        """`start` is a detector to go on from, which had the same `deep`, and no greater `width`."""
        self.settings, self.seed, self.start = settings, seed, start
        room = max(settings.verifier_samples / _LONG, 1)
        self.patches = int(_PATCHES * room)
        self.pictures = _some_pictures(scenes, _MEMORY * room, self._rng(0))
        boxes = np.concatenate([picture.boxes[~picture.scene.ignore] for picture in self.pictures])
        boxes = boxes[geometry.box_size(boxes) >= SMALLEST]
        require(len(boxes), f"A detector needs objects of at least {SMALLEST} pixels, and the data has none.")
        self.cutter = Cutter(start.scanner.aspect if start else usual_aspect(boxes), mirror)
        copies = np.clip(self.patches / len(boxes), 1, 100)
        cuts = ordered_map(
            lambda job: self.cutter.objects(job[1], copies, settings.roll, self._rng(1, job[0])),
            enumerate(self.pictures),
        )
        self.objects, self.aspects = map(np.concatenate, zip(*cuts, strict=True))
        self.objects.flags.writeable = False

    def scanner(self, report: Callable[[float], None]) -> Scanner:
        aspect = self.cutter.aspect
        window = window_round(aspect, 20, 10)
        plans = [
            Plan(16, (4, 4), 2),
            Plan(32, (3, 3)),
            Plan(16, _fitting(window, 1)),
            Plan(32),
            Plan(OUTPUTS),
        ]

        def miner(network: Network | None) -> Propose:
            def propose(pixels: Pixels, rng: np.random.Generator) -> Array:
                found = (
                    Scanner(window, network, aspect, -1.5).propose(pixels, 32)
                    if network
                    else np.empty((0, 5))
                )
                return np.concatenate(
                    [rng.permutation(found)[:24], _anywhere(pixels, aspect, 4 if network else 24, rng)]
                )

            return propose

        first = self.start.scanner.network if self.start else None
        network = self._learn(2, window, plans, self.settings.scanner_samples, 1, miner, report, first)
        return Scanner(window, network, aspect, self.settings.scan_threshold)

    def verifier(self, scanner: Scanner, report: Callable[[float], None]) -> Verifier:
        aspect, width = self.cutter.aspect, self.settings.width
        window = window_round(aspect, 30, 15)
        deep = [Plan(width + 16, (3, 3)), Plan(2 * width, _fitting(window, 1))]
        plans = [
            Plan(width, (4, 4), 2),
            *(deep if self.settings.deep else [Plan(width, (3, 3))]),
            Plan((2 + self.settings.deep) * width, _fitting(window, 1 + self.settings.deep), 2, dropout=0.1),
            Plan(128),
            Plan(OUTPUTS),
        ]
        eager = Scanner(scanner.window, scanner.network, aspect, scanner.threshold - 1)

        def miner(network: Network | None) -> Propose:
            def propose(pixels: Pixels, rng: np.random.Generator) -> Array:
                found = eager.propose(pixels, 32)[:100]
                if network is None:
                    return np.concatenate([rng.permutation(found)[:20], _anywhere(pixels, aspect, 2, rng)])
                judged = Verifier(window, network).judge(pixels, found, aspect)
                return np.concatenate([judged[judged[:, 4] > -3][:20], rng.permutation(found)[:2]])

            return propose

        # The scanner has already moved a candidate some way towards its object.
        first, samples = self.start.verifier.network if self.start else None, self.settings.verifier_samples
        return Verifier(window, self._learn(3, window, plans, samples, 0.7, miner, report, first))

    def detector(self, scanner: Scanner, verifier: Verifier) -> WindowDetector:
        return WindowDetector(
            scanner, verifier, self.cutter.mirror, self.settings.doubtful, self.settings.sure
        )

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1000 + len(key), *key])

    def _learn(
        self,
        key: int,
        window: Window,
        plans: list[Plan],
        samples: int,
        slack: float,
        miner: Callable[[Network | None], Propose],
        report: Callable[[float], None],
        network: Network | None,
    ) -> Network:
        rounds = self.settings.rounds
        steps = -(-samples // (_STEP * rounds))
        trainer = MuonTrainer(window.shape, plans, steps * rounds, 0.004, 0.04, self._rng(key), pace=3)
        if network:
            trainer.start_from(network)
        mistakes = self.objects[:0]
        for turn in range(rounds):
            fresh = self._mine(miner(network), max(steps * _STEP // 100, 100), key, turn)
            old = np.argsort(-self._surprise(window, network, mistakes, -1), kind="stable")
            mistakes = np.concatenate([mistakes[old[: max(self.patches - len(fresh), 0)]], fresh])
            require(len(mistakes), "The images show too little besides the objects to train a detector on.")
            mistakes.flags.writeable = False
            pools = [
                _Pool(patches, np.cumsum(self._surprise(window, network, patches, sign) + floor))
                for patches, sign, floor in ((self.objects, 1, 0.15), (mistakes, -1, 0.03))
            ]
            seeds = (self._rng(key, turn, step, 0) for step in range(steps))
            typical: list[Pixels] = []
            for inputs, targets in ordered_map(partial(self._draw, window, slack, pools[0], pools[1]), seeds):
                trainer.step(inputs, partial(_gradient, targets))
                typical = [*typical[-7:], inputs]
                report(trainer.taken / trainer.steps)
            network = trainer.export(np.concatenate(typical))
        assert network is not None
        return network

    def _surprise(self, window: Window, network: Network | None, patches: Pixels, sign: int) -> Array:
        """0 to 1 for each patch: how far the network is from giving it a logit of that sign."""
        if network is None or not len(patches):
            return np.ones(len(patches))
        to_patch = window.transforms(self.cutter.frame)

        def logits(rows: Array) -> Floats:
            crops = crop(patches, rows, np.tile(to_patch, (len(rows), 1, 1)), *window.crop_size, None)
            return network(window.levels(crops))[:, 0, 0, 0]

        batches = np.array_split(np.arange(len(patches)), len(patches) // 64 + 1)
        return expit(-sign * np.concatenate(list(ordered_map(logits, batches))) / 2).astype(float)

    def _mine(self, propose: Propose, count: int, *key: int) -> Pixels:
        """Mistakes in `count` pictures, which are mostly the ones that have all their objects boxed."""
        chances = np.array([p.scene.weight * (1 if p.scene.complete else 0.04) for p in self.pictures])
        chosen = self._rng(*key, 0).choice(len(chances), count, p=chances / chances.sum())

        def search(job: tuple[int, int]) -> Pixels:
            rng = self._rng(*key, job[0], 1)
            return self.cutter.mistakes(self.pictures[job[1]], lambda pixels: propose(pixels, rng), rng)

        return np.concatenate(list(ordered_map(search, enumerate(chosen))))

    def _draw(
        self, window: Window, slack: float, objects: _Pool, mistakes: _Pool, rng: np.random.Generator
    ) -> tuple[Pixels, Array]:
        """One step's inputs, the objects first, and the box outputs that those should give."""
        chosen = objects.choose(_OBJECTS, rng), mistakes.choose(_STEP - _OBJECTS, rng)
        # An object may lie anywhere between two windows and two scales; a mistake is one where it was found.
        play = np.where(np.arange(_STEP) < _OBJECTS, slack, 0.5)
        zoom, shift = (
            np.exp(play * rng.uniform(-0.23, 0.23, _STEP)),
            play[:, None] * rng.uniform(-0.11, 0.11, (_STEP, 2)),
        )
        frames = geometry.similarity(
            zoom * np.exp(1j * rng.normal(0, 0.04, _STEP)), geometry.as_complex(shift)
        )
        if self.cutter.mirror:
            frames[rng.random(_STEP) < 0.5, :, 0] *= -1
        to_patch = np.split(window.transforms(geometry.compose(self.cutter.frame, frames)), [_OBJECTS])
        parts = zip((objects.patches, mistakes.patches), chosen, to_patch, strict=True)
        crops = np.concatenate(
            [crop(patches, rows, to, *window.crop_size, None) for patches, rows, to in parts]
        )
        to_window = geometry.invert(window.transforms(frames))
        cover(crops, geometry.apply(to_window, rng.uniform(-0.5, 0.5, (_STEP, 1, 2))), window.size, 0.2, rng)
        relight(crops, 1.5 * window.size, 1, rng)
        boxes = geometry.frame_boxes(to_window, self.cutter.aspect)
        cut_off(crops, boxes, 0.06, rng)
        _crop_tightly(crops, boxes, rng)
        half = 1 / (1 + np.exp(np.outer(self.aspects[chosen[0]], [1, -1])))
        return window.levels(crops), encode(np.hstack([-half, half]), frames[:_OBJECTS], self.cutter.aspect)


def _crop_tightly(crops: Floats, boxes: Array, rng: np.random.Generator) -> None:
    """End some pictures near their boxes on all sides. Beyond a picture, a crop continues its edge."""
    _, height, width = crops.shape
    margins = geometry.box_size(boxes)[:, None] * rng.uniform(-0.12, 0.2, boxes.shape) * [-1, -1, 1, 1]
    edges = (boxes + margins).round().astype(int).clip(0, [width - 1, height - 1] * 2)
    for i in np.flatnonzero(rng.random(len(crops)) < _TIGHT):
        crop, (left, top, right, bottom) = crops[i], edges[i]
        crop[:top], crop[bottom:] = crop[top], crop[bottom]
        crop[:, :left], crop[:, right:] = crop[:, left, None], crop[:, right, None]


def _some_pictures(scenes: Sequence[Scene], memory: float, rng: np.random.Generator) -> list[Picture]:
    """As many as the limits allow, chosen at random and kept in order."""
    order, pictures, used = rng.permutation(len(scenes))[:_SCENES], {}, 0
    for i, picture in zip(order, ordered_map(Picture.of, (scenes[i] for i in order)), strict=True):
        pictures[i], used = picture, used + picture.pixels.nbytes
        if used > memory:
            break
    return [pictures[i] for i in sorted(pictures)]


def _fitting(window: Window, before: int) -> tuple[int, int]:
    """3 x 3, or what a thin object leaves room for after that many such layers."""
    height, width = (min(max(side // 4 - 1 - 2 * before, 1), 3) for side in (window.height, window.width))
    return height, width


def _gradient(boxes: Array, outputs: Floats) -> Array:
    """Of the cross-entropy, and of a Huber loss on the objects' boxes."""
    gradient = np.zeros_like(outputs)
    gradient[:, 0] = expit(outputs[:, 0]) - (np.arange(len(outputs)) < len(boxes))
    gradient[: len(boxes), 1:] = 0.25 * np.clip(outputs[: len(boxes), 1:] - boxes, -0.5, 0.5)
    return gradient


def _anywhere(pixels: Pixels, aspect: float, count: int, rng: np.random.Generator) -> Array:
    """Random candidates."""
    height, width, _ = pixels.shape
    sizes = 30 * max(min(height, width) / 30, 1) ** (rng.random(count) ** 2)
    frames = geometry.similarity(sizes, geometry.as_complex(rng.random((count, 2)) * [width, height]))
    return np.pad(geometry.frame_boxes(frames, aspect), [(0, 0), (0, 1)])
