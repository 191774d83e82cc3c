"""A report as one HTML page that loads nothing else."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np

from lineament.core.errors import require
from lineament.core.extras import import_extra
from lineament.core.files import PathLike, replacing
from lineament.datasets.dataset import Dataset
from lineament.evaluation.figures import Figures, percent
from lineament.shapes import geometry, metrics
from lineament.shapes.drawing import outline, point_numbers
from lineament.shapes.warping import warp

WORST, MISSED = 16, 8  # how many cases of each kind are drawn
_AREA = 480**2  # pixels in the picture of a case


def check_page(path: PathLike) -> None:
    """Refuse a page that cannot be written, so that a caller can learn of it before a long evaluation."""
    # No labels, image or model end like this, so a slip of the hand cannot overwrite an input.
    suffix = Path(path).resolve().suffix.lower()
    require(
        suffix in (".html", ".htm"), f"Cannot write the report to {path}. Give a name that ends in .html."
    )
    for library in ("jinja2", "matplotlib"):
        import_extra(library, "report")


def write_page(report: Figures, path: PathLike) -> None:
    check_page(path)
    jinja2 = import_extra("jinja2", "report")
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters["percent"] = percent
    template = pages.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    names = report.data.layout.names
    numbers = point_numbers(report.data.layout)
    within = [metrics.rate_within(errors, report.threshold) for errors in report.errors.T]
    size = _picture_size(report)
    page = template.render(
        # Pages are passed on, and the way to a file would tell who made it, and for whom.
        source=", ".join(Path(source).name for source in report.data.joined or [report.data.source])
        or "labelled data",
        summary=report.summary(),
        curve=_curve(report),
        map=_error_map(report, numbers),
        points=zip(numbers, names, report.error_by_point.values(), within, strict=True),
        worst=[_case(report, i, size) for i in report.worst(WORST)],
        missed=[_case(report, i, size) for i in np.flatnonzero(report.missed)[:MISSED]],
        missed_count=report.missed.sum(),
        width=size[0],
        height=size[1],
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _axes() -> Any:
    return import_extra("matplotlib.figure", "report").Figure((5.6, 4.4), layout="constrained").add_subplot()


def _svg(axes: Any) -> str:
    axes.figure.savefig(file := io.BytesIO(), format="svg")
    return _data_url("svg+xml", file)


def _curve(report: Figures) -> str:
    axes, limits = _axes(), np.linspace(0, 1.5 * report.threshold, 301)
    curves = {"Objects, by their mean": metrics.object_errors(report.errors), "Single points": report.errors}
    for (label, errors), colour in zip(curves.items(), ("#0b7285", "#adb5bd"), strict=True):
        ranked = np.sort(errors[~np.isnan(errors)])
        shares = np.searchsorted(ranked, limits, "right") / len(ranked)
        axes.plot(100 * limits, 100 * shares, color=colour, linewidth=2, label=label)
    axes.axvline(100 * report.threshold, color="#d9480f", linestyle="--", linewidth=1, label="Threshold")
    axes.set(xlim=(0, 100 * limits[-1]), ylim=(0, 101), ylabel="Share within that error (%)")
    axes.set_xlabel(f"Error (% of {metrics.NORMALISERS[report.normaliser].description})")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="best")
    return _svg(axes)


def _error_map(report: Figures, numbers: tuple[str, ...]) -> str:
    axes, shape = _axes(), geometry.procrustes_mean(report.truth[report.scored])
    errors = 100 * metrics.placed_mean(report.errors, 0)
    axes.plot(*shape[outline(report.data.layout)].T, color="#ced4da", linewidth=1, zorder=0)
    area = min(220, 5000 / len(shape))
    axes.scatter(*shape.T, area, "white", edgecolors="#868e96")
    if np.isfinite(errors).any():
        dots = axes.scatter(*shape.T, area, errors, cmap="YlOrRd", edgecolors="#495057", linewidths=0.4)
        axes.figure.colorbar(dots, label="Mean error (%)", shrink=0.8)
    if len(shape) <= 100:
        for number, place, error in zip(numbers, shape, errors, strict=True):
            dark = np.isfinite(error) and dots.norm(error) > 0.6
            style = {"color": "white" if dark else "black", "fontsize": 0.58 * area**0.5}
            axes.annotate(number, place, ha="center", va="center_baseline", **style)
    axes.set_aspect("equal", "datalim")
    axes.invert_yaxis()
    axes.set_axis_off()
    return _svg(axes)


def _picture_size(report: Figures) -> tuple[int, int]:
    """Square for compact objects. Long ones get pictures of their own shape, and so more detail."""
    boxes = geometry.bounding_box(report.truth[report.scored])
    width, height = np.median(boxes[:, 2:] - boxes[:, :2], axis=0) + 0.3 * np.median(
        report.sizes[report.scored]
    )
    aspect = 1 if 0.75 < width / height < 1.33 else np.clip(width / height, 0.5, 3)
    area = _AREA * max(aspect, 1)
    return round((area * aspect) ** 0.5), round((area / aspect) ** 0.5)


def _short_name(image: Path, data: Dataset) -> str:
    """The file's name, with its own folder if another picture shares that name."""
    shared = any(a.image.name == image.name and a.image != image for a in data.annotations)
    return "/".join(image.parts[-1 - shared :])


def _case(report: Figures, position: int, size: tuple[int, int]) -> dict[str, Any]:
    """One object's crop, with its labelled and predicted points in the crop's pixels."""
    annotation, errors = report.data.annotations[position], report.errors[position]
    labelled = ~np.isnan(errors)
    truth, predicted = report.truth[position][labelled], report.predicted[position][labelled]
    box = geometry.bounding_box(np.concatenate([truth, predicted])).astype(float)
    sides = box[2:] - box[:2]
    length = max(*sides, report.sizes[position])
    zoom = min(*(size / (sides + 0.25 * length)), max(size) / (1.25 * length))
    centre = geometry.as_complex(geometry.box_centre(box))
    transform = geometry.similarity(zoom, (complex(*size) - 1 - 1j) / 2 - zoom * centre)
    warp(annotation.image, transform, max(size)).crop((0, 0, *size)).save(
        file := io.BytesIO(), "JPEG", quality=82
    )

    names = np.array(report.data.layout.names)[labelled].tolist()
    # SVG counts from a pixel's corner.
    places = [(geometry.apply(transform, points) + 0.5).round(1).tolist() for points in (truth, predicted)]
    return {
        "picture": _data_url("jpeg", file),
        "image": _short_name(annotation.image, report.data),
        "origin": annotation.origin and Path(annotation.origin).name,
        "error": metrics.mean_error(errors[None]),
        "unplaced": np.isinf(errors).sum(),
        "worst_point": names[errors[labelled].argmax()],
        "radius": 3 if len(names) > 30 else 5,
        "points": list(
            zip(names, *places, errors[labelled].tolist(), np.isfinite(errors[labelled]), strict=True)
        ),
    }
