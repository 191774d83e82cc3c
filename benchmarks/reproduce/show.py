"""Errors as cells of a table and as curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from benchmarks.common import PICTURES
from lineament.shapes.metrics import rate_within


def within(errors: np.ndarray, threshold: float = 0.1) -> str:
    return f"{rate_within(errors, threshold):.2%}"


def mean(errors: np.ndarray) -> str:
    return f"{errors.mean():.4f}"


def curves(name: str, panels: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """Cumulative error curves, in a panel for each title."""
    figure = Figure(figsize=(5.2 * len(panels), 3.8), layout="constrained")
    limits = np.linspace(0, 0.15, 151)
    for axes, (title, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for label, errors in lines.items():
            shares = [100 * rate_within(errors, limit) for limit in limits]
            axes.plot(limits, shares, linewidth=1.2, label=label)
        axes.set(title=title, xlabel="Error / distance between the eye centres", ylabel="% within")
        axes.set(xlim=(0, 0.15), ylim=(0, 100))
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8)
    figure.savefig(PICTURES / f"{name}.png", dpi=90, metadata={"Software": None})
