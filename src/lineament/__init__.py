"""Lineament: faces and their landmarks on a CPU, and training on your own points.

Names load on first use, so that importing the package does not import Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineament.batch import Result as Result
    from lineament.batch import detect_many as detect_many
    from lineament.batch import detect_to_file as detect_to_file
    from lineament.channels.channel import Channel as Channel
    from lineament.channels.registry import register_channel as register_channel
    from lineament.core.errors import LineamentError as LineamentError
    from lineament.core.layouts import Layout as Layout
    from lineament.datasets.dataset import Annotation as Annotation
    from lineament.datasets.dataset import Dataset as Dataset
    from lineament.datasets.io import read_dataset as read_dataset
    from lineament.datasets.io import write_dataset as write_dataset
    from lineament.detection.opencv import ViolaJones as ViolaJones
    from lineament.detection.opencv import YuNet as YuNet
    from lineament.evaluation.measuring import cross_validate as cross_validate
    from lineament.evaluation.measuring import evaluate as evaluate
    from lineament.evaluation.report import Report as Report
    from lineament.model.face import Face as Face
    from lineament.model.loading import detect as detect
    from lineament.model.loading import load as load
    from lineament.model.model import Model as Model
    from lineament.shapes.drawing import draw as draw
    from lineament.tracking.tracker import Tracker as Tracker
    from lineament.training.train import train as train
    from lineament.video.reading import read_video as read_video

_HOMES = {
    "Annotation": "datasets.dataset",
    "Channel": "channels.channel",
    "Dataset": "datasets.dataset",
    "Face": "model.face",
    "Layout": "core.layouts",
    "LineamentError": "core.errors",
    "Model": "model.model",
    "Report": "evaluation.report",
    "Result": "batch",
    "Tracker": "tracking.tracker",
    "ViolaJones": "detection.opencv",
    "YuNet": "detection.opencv",
    "cross_validate": "evaluation.measuring",
    "detect": "model.loading",
    "detect_many": "batch",
    "detect_to_file": "batch",
    "draw": "shapes.drawing",
    "evaluate": "evaluation.measuring",
    "load": "model.loading",
    "read_dataset": "datasets.io",
    "read_video": "video.reading",
    "register_channel": "channels.registry",
    "train": "training.train",
    "write_dataset": "datasets.io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lineament' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"lineament.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
