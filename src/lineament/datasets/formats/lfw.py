"""Dantone's LFW file: name, box x y w h, pose class, point count, then points relative to the box."""

from pathlib import Path

import numpy as np

from lineament.core.errors import require
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.syntax.text import numbers, read_lines

MARK = r"(?mi)^#.{0,40}\bface_bbox_x|^[ \t]*\S{1,300}\.\w{3,4}([ \t]+-?[\d.]+){5}[ \t]+10[ \t]"


def read(file: Path, builder: DatasetBuilder) -> None:
    builder.folders.append(file.parent / "lfw")
    in_header = True
    for origin, line in read_lines(file):
        name, *words = line.split()
        # One line of the published header lacks its #.
        if line.startswith("#") or (in_header and not any(word.isdigit() for word in words[:1] + words[5:6])):
            continue
        in_header = False
        values = numbers(words, origin)
        require(
            len(values) > 6 and len(values) % 2 == 0 and len(values) == 6 + 2 * values[5],
            f"{origin}: expected a name, a box, a pose, a count and that many x y pairs. Complete the line.",
        )
        x, y, width, height, pose = values[:5]
        points = np.reshape(values[6:], (-1, 2)) + np.array([x, y])
        builder.add(Entry(name, origin, points, (x, y, x + width, y + height), {"pose": f"{pose:g}"}))
