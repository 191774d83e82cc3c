import base64
import html
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lineament import Layout, LineamentError
from lineament.datasets.dataset import Annotation, Dataset
from lineament.evaluation.report import Report

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")

MARKUP = "<script>alert(1)</script>"
SHAPE = np.array([(40, 60), (140, 60), (90, 110)], np.float32)
# What the browser finds once the page, in a frame, has loaded.
PROBE = """<iframe src="page.html" width="1200" height="900" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = JSON.stringify({
    text: page.body.textContent,
    plots: all('img').map(image => image.naturalWidth),
    cases: all('figure svg').map(svg => svg.getBoundingClientRect().height),
    foreign: all('script, u').length,
    overflow: page.documentElement.scrollWidth > 1200,
  })"></iframe>"""


@pytest.fixture
def report(tmp_path):
    """A good fit, a bad one, one that lacks a point and a miss, with a white spot under each label."""
    pixels = np.zeros((160, 200), np.uint8)
    for x, y in SHAPE.astype(int):
        pixels[y - 2 : y + 3, x - 2 : x + 3] = 255
    annotations = []
    for line, name in enumerate(["good", "=bad & 顔", "partial", "missed"], 2):
        Image.fromarray(pixels).save(path := tmp_path / f"{name}.png")
        annotations.append(Annotation(path, SHAPE, origin=f'"><u>kites.csv:{line}'))
    predicted = SHAPE + np.array([1, 20, 2, np.nan])[:, None, None] * [1, 0]
    predicted[2, 1] = np.nan
    data = Dataset(tuple(annotations), Layout((MARKUP, r"$\tail", "fin")), f"</title>{MARKUP}")
    return Report(data, predicted, np.full(4, 100.0), "length", 0.05, detected=4)


def page_of(report, folder):
    report.save_html(folder / "page.html")
    return (folder / "page.html").read_text(encoding="utf-8")


def test_the_page_holds_no_path_but_tells_pictures_of_one_name_apart(report, tmp_path):
    (tmp_path / "again").mkdir()
    first, *rest = report.data.annotations
    twin = replace(
        first,
        image=Path(shutil.copy(first.image, tmp_path / "again/missed.png")),
        origin=f"{tmp_path}/a.csv:2",
    )
    data = replace(report.data, annotations=(twin, *rest), source=str(tmp_path / "a.csv"))
    page = page_of(replace(report, data=data), tmp_path)
    assert tmp_path.parent.name not in page
    assert all(f">{name}<" in page for name in ("a.csv", "a.csv:2", "again/missed.png", "partial.png"))


def test_the_page_stands_alone_and_draws_the_worst_first_with_labels_on_their_pixels(report, tmp_path):
    page = page_of(report, tmp_path)
    assert set(re.findall(r'(?:src|href)="(.{11})', page)) == {"data:image/"}
    assert MARKUP not in page
    assert re.findall(r'aria-label="(.*?)\.png', page) == ["partial", "=bad &amp; 顔", "good", "missed"]
    for case in re.findall("<figure>.*?</figure>", page, re.S):
        crop = Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', case)[1])))
        rings = re.findall(r'class="label" cx="(\d+).*?" cy="(\d+)', case)
        assert [min(crop.getpixel((int(x), int(y)))) > 200 for x, y in rings] == [True] * 3


@pytest.mark.parametrize(("scale", "aspect"), [((0.5, 1), 1), ((1, 0.4), 2.6), ((0.1, 1), 0.5)])
def test_long_objects_get_pictures_of_their_shape_that_hold_every_point(report, tmp_path, scale, aspect):
    objects = tuple(replace(a, points=a.points * scale) for a in report.data.annotations)
    data, sizes = replace(report.data, annotations=objects), np.full(4, np.ptp(SHAPE * scale, axis=0).max())
    page = page_of(replace(report, data=data, predicted=report.predicted * scale, sizes=sizes), tmp_path)
    size = np.array(re.search(r'viewBox="0 0 (\d+) (\d+)', page).groups(), int)
    places = np.array(re.findall(r'cx="(.*?)" cy="(.*?)"', page), float)
    assert size[0] / size[1] == pytest.approx(aspect, abs=0.01)
    assert ((places > 0) & (places < size)).all()


@pytest.mark.filterwarnings("error")
def test_a_run_that_found_nothing_still_gets_a_page(report, tmp_path):
    page = page_of(replace(report, predicted=report.predicted * np.nan), tmp_path)
    assert "4 of 4" in page and "Worst cases" not in page


def test_the_page_cannot_take_the_place_of_an_input(report):
    image = report.data.annotations[0].image
    before = image.read_bytes()
    with pytest.raises(LineamentError, match=r"ends in \.html"):
        report.save_html(image)
    assert image.read_bytes() == before


def test_a_browser_shows_the_figures_plots_and_cases_and_names_stay_text(report, tmp_path):
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("there is no Chromium on PATH")
    page_of(report, tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["allow-file-access-from-files", "dump-dom"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    command = [browser, *(f"--{flag}" for flag in flags), (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))

    assert [width > 300 for width in seen["plots"]] == [True] * 2
    assert [height > 200 for height in seen["cases"]] == [True] * 4
    assert (seen["foreign"], seen["overflow"]) == (0, False)
    for text in ("Mean error7.67%", "Failures75.00%", "Missed1", MARKUP, "=bad & 顔.png", "<u>kites.csv:3"):
        assert text in seen["text"]
