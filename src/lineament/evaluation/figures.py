"""The figures of an evaluation. Errors and rates are fractions; only text shows them as percentages."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lineament.core.types import Array
from lineament.datasets.dataset import Dataset
from lineament.shapes import metrics


def percent(fraction: float) -> str:
    return f"{fraction:.2%}" if math.isfinite(fraction) else "none"


@dataclass(frozen=True, eq=False)
class Figures:
    """Rows follow `data.annotations`, and columns the data's points."""

    data: Dataset = field(repr=False)
    predicted: Array = field(repr=False)  # (objects, n, 2); NaN where the model placed nothing
    sizes: Array = field(repr=False)  # (objects,) pixels that errors are divided by; NaN where unknown
    normaliser: str
    threshold: float
    detected: int = 0  # objects that the model had to find; the rest were fitted from the data's boxes
    unlabelled: int = 0  # detections that matched no object
    folds: Array | None = field(default=None, repr=False)  # (objects,) each one's fold in cross-validation

    @cached_property
    def truth(self) -> Array:
        """(objects, n, 2). Errors are measured in the picture; a label's depth counts only in its size."""
        return self.data.points[..., :2]

    @cached_property
    def errors(self) -> Array:
        """(objects, n); NaN where there is no label, and infinite where a labelled point was not placed."""
        return metrics.point_distances(self.predicted, self.truth) / self.sizes[:, None]

    @property
    def mean_error(self) -> float:
        """Over the points that were placed. What was not placed counts in the three rates."""
        return metrics.mean_error(self.errors)

    @property
    def within(self) -> float:
        """The share of labelled points that lie within the threshold."""
        return metrics.rate_within(self.errors, self.threshold)

    @property
    def failure_rate(self) -> float:
        """The share of objects that were missed, lack a point, or have a mean error above the threshold."""
        return metrics.failure_rate(self.errors, self.threshold)

    @property
    def auc(self) -> float:
        return metrics.auc(self.errors, self.threshold)

    @property
    def scored(self) -> Array:
        """(objects,) booleans: the object has labels, among them those that the normaliser needs."""
        return ~np.isnan(metrics.object_errors(self.errors))

    @property
    def missed(self) -> Array:
        """(objects,) booleans: the model placed none of the object's labelled points."""
        return self.scored & ~np.isfinite(self.errors).any(1)

    @property
    def error_by_point(self) -> dict[str, float]:
        return dict(zip(self.data.layout.names, metrics.placed_mean(self.errors, 0).tolist(), strict=True))

    @property
    def error_by_fold(self) -> list[float]:
        folds = range(0 if self.folds is None else self.folds.max() + 1)
        return [metrics.mean_error(self.errors[self.folds == fold]) for fold in folds]

    @property
    def unplaced_points(self) -> int:
        """Labelled points that the model left out of objects that it found."""
        return int(np.isinf(self.errors[~self.missed]).sum())

    def worst(self, count: int) -> list[int]:
        """Positions of the found objects with the largest errors; first those that lack a point."""
        found = np.flatnonzero(self.scored & ~self.missed)
        return found[np.argsort(-metrics.object_errors(self.errors[found]), kind="stable")][:count].tolist()

    def as_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON: None stands for a mean of nothing."""

        def number(value: float) -> float | None:
            return round(float(value), 6) if math.isfinite(value) else None

        worst = [(self.data.annotations[i], metrics.mean_error(self.errors[[i]])) for i in self.worst(10)]
        return {
            "data": self.data.source,
            "normaliser": self.normaliser,
            "threshold": self.threshold,
            "objects": len(self.data),
            "detected": self.detected,
            "missed": int(self.missed.sum()),
            "unscored": int((~self.scored).sum()),
            "unplaced_points": self.unplaced_points,
            "unlabelled": self.unlabelled,
            **{name: number(getattr(self, name)) for name in ("mean_error", "within", "failure_rate", "auc")},
            "error_by_fold": list(map(number, self.error_by_fold)),
            "error_by_point": {name: number(error) for name, error in self.error_by_point.items()},
            "worst": [
                {"image": str(a.image), "origin": a.origin, "error": number(error)} for a, error in worst
            ],
        }

    def summary(self) -> list[tuple[str, str, str]]:
        """Rows of a name, a value and what it means."""
        limit, boxed = f"{self.threshold * 100:g}%", len(self.data) - self.detected
        starts = {"fitted from the data's boxes": boxed, "looked for by the detector": self.detected}
        unit = metrics.NORMALISERS[self.normaliser].description
        missed, failed = self.missed.sum(), "count as failures, but not in the mean error"
        rows = [
            ("Objects", str(len(self.data)), ", ".join(f"{n} {how}" for how, n in starts.items() if n)),
            ("Mean error", percent(self.mean_error), f"of {unit}"),
            (f"Within {limit}", percent(self.within), "of labelled points"),
            ("Failures", percent(self.failure_rate), f"of objects are above {limit}, incomplete or missed"),
            ("AUC", f"{self.auc:.3f}", f"area under the cumulative error curve up to {limit}"),
        ]
        if self.detected or missed:
            rows.append(("Missed", str(missed), f"objects not found; they {failed}"))
        counts = [
            ("Not placed", self.unplaced_points, f"labelled points left out; their objects {failed}"),
            ("Not scored", (~self.scored).sum(), f"objects whose labels do not give {unit}"),
            ("Unlabelled", self.unlabelled, "detections that match no object; they are not scored"),
        ]
        rows += [(name, str(count), meaning) for name, count, meaning in counts if count]
        if errors := self.error_by_fold:
            rows.append(("Folds", str(len(errors)), f"with mean errors {', '.join(map(percent, errors))}"))
        return rows

    def __str__(self) -> str:
        return "\n".join(f"{name:<13}{value:>8}  {meaning}" for name, value, meaning in self.summary())
