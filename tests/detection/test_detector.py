"""What a trained detector asks of objects that are small or large in their image."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lineament
from lineament.core.images import read_image
from lineament.detection.search import search


@pytest.fixture(scope="module")
def detector():
    return lineament.load().detector


def alone(portrait, side):
    """A face of about 50 pixels, in an image whose longer side is `side`."""
    canvas = Image.new("L", (side, 200), 128)
    canvas.paste(Image.fromarray(portrait).reduce(4))
    return read_image(canvas)


@pytest.mark.parametrize(("smallest", "count"), [(1 / 50, 0), (1 / 100, 1)])
def test_the_default_size_is_a_share_of_the_longer_side(detector, portrait, smallest, count):
    found, _ = search(replace(detector, smallest=smallest), alone(portrait, 4400), None, False)
    assert len(found.boxes) == count


@pytest.mark.parametrize(("side", "odds"), [(1000, 1), (2500, 1 / 2), (5000, 1 / 4), (20_000, 1 / 4)])
def test_a_small_face_needs_more_evidence_down_to_a_hundredth(detector, portrait, side, odds):
    pixels = alone(portrait, side)
    [plain], [careful] = (replace(detector, caution=c, sure=-9).score(pixels, 32) for c in (0, 1))
    np.testing.assert_array_equal(careful[:4], plain[:4])
    assert careful[4] - plain[4] == pytest.approx(np.log(odds), abs=0.12)


def test_a_face_that_fills_the_image_needs_less(detector, portrait):
    pixels = read_image(portrait[110:330, 170:365])
    # With no threshold in the way, both judge the same candidates.
    eager = replace(detector, scanner=replace(detector.scanner, threshold=-99), doubtful=-99, sure=-99)
    plain, bold = (replace(eager, caution=c).score(pixels, 150)[0] for c in (0, 1))
    assert bold[4] - plain[4] == pytest.approx(np.log(2.5), abs=0.3)


def test_a_scan_in_strips_finds_what_one_of_the_whole_does(detector, portrait, monkeypatch):
    pixels = read_image(np.tile(portrait[:400:4, 100:420:4], (14, 20, 1)))
    scanner = replace(detector.scanner, threshold=2.0)
    levels = list(scanner._pyramid(pixels, 32))
    monkeypatch.setattr(type(scanner), "_pyramid", lambda *_: levels)
    strips = scanner.propose(pixels, 32)
    monkeypatch.setattr("lineament.detection.scanner._STRIP", 10**9)
    assert len(strips) >= 280
    np.testing.assert_allclose(strips, scanner.propose(pixels, 32), atol=1e-6)
