"""Draw the manual's diagrams from the mean face: python -m benchmarks.figures"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lineament.core.face_names import mean_face
from lineament.core.layouts import FACE_68
from lineament.shapes.drawing import outline
from lineament.shapes.pose import Pose, view

IMAGES = Path(__file__).parents[1] / "docs" / "images"
GROUPS = {
    "jaw": "#ced4da",
    "right_eyebrow": "#ffd8a8",
    "left_eyebrow": "#b2f2bb",
    "nose": "#ffec99",
    "right_eye": "#ffa8a8",
    "left_eye": "#99e9f2",
    "outer_lips": "#eebefa",
    "inner_lips": "#bac8ff",
}


def draw_lines(axes, z, **style):
    lines = z[outline(FACE_68)].T
    axes.plot(lines.real, lines.imag, solid_capstyle="round", **style)
    axes.set(aspect="equal")
    axes.set_axis_off()


def points_figure():
    figure = Figure((7.5, 7.6), layout="constrained")
    axes, z = figure.add_subplot(), mean_face() @ [1, 1j, 0]
    draw_lines(axes, z, color="#868e96", linewidth=1, zorder=0)
    for group, colour in GROUPS.items():
        members = z[FACE_68.select(group)]
        axes.scatter(
            members.real, members.imag, 230, colour, edgecolors="#495057", linewidths=0.5, label=group
        )
    for number, place in enumerate(z):
        axes.annotate(number, (place.real, place.imag), ha="center", va="center_baseline", fontsize=8.5)
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=4, frameon=False, markerscale=0.7)
    return figure


def pose_figure():
    figure = Figure((10.5, 2.1), layout="constrained")
    captions = [("to our left", "to our right"), ("down", "up"), ("anticlockwise", "clockwise")]
    panels = iter(figure.subplots(1, 6))
    for angle, pair in zip(Pose._fields, captions, strict=True):
        for degrees, caption in zip((-25, 25), pair, strict=True):
            yaw, pitch, roll = np.radians([degrees * (name == angle) for name in Pose._fields])
            axes, camera = next(panels), view(yaw, pitch) * np.exp(1j * roll)
            z = (mean_face() - mean_face().mean(0)) @ camera
            draw_lines(axes, z, color="#0b7285", linewidth=1.3)
            if angle != "roll":
                tip = z[30] - 1.3 * camera[2]
                arrow = {"arrowstyle": "-|>", "color": "#d9480f", "linewidth": 2}
                axes.annotate("", (tip.real, tip.imag), (z[30].real, z[30].imag), arrowprops=arrow)
            axes.set(xlim=(-1.15, 1.15), ylim=(1.1, -1.1), title=f"{angle} {degrees:+}°\n{caption}")
    return figure


if __name__ == "__main__":
    points_figure().savefig(IMAGES / "points.png", dpi=100)
    pose_figure().savefig(IMAGES / "pose.png", dpi=100)
