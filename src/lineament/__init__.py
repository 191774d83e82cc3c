"""Lineament: faces and their landmarks on a CPU, and training on your own points.

Names load on first use, so that importing the package does not import Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineament.basics.errors import LineamentError as LineamentError
    from lineament.basics.layouts import Layout as Layout
    from lineament.channels.probes import Channel as Channel
    from lineament.channels.probes import register_channel as register_channel
    from lineament.datasets.dataset import Annotation as Annotation
    from lineament.datasets.dataset import Dataset as Dataset
    from lineament.datasets.io import read_dataset as read_dataset
    from lineament.datasets.io import write_dataset as write_dataset
    from lineament.model.face import Face as Face
    from lineament.model.loading import detect as detect
    from lineament.model.loading import load as load
    from lineament.model.model import Model as Model
    from lineament.model.opencv import ViolaJones as ViolaJones
    from lineament.model.opencv import YuNet as YuNet
    from lineament.shapes.drawing import draw as draw
    from lineament.training.train import train as train
    from lineament.uses.batch import Result as Result
    from lineament.uses.batch import detect_many as detect_many
    from lineament.uses.batch import detect_to_file as detect_to_file
    from lineament.uses.evaluation import cross_validate as cross_validate
    from lineament.uses.evaluation import evaluate as evaluate
    from lineament.uses.report import Report as Report
    from lineament.uses.tracking import Tracker as Tracker
    from lineament.uses.video import read_video as read_video

_HOMES = {
    "Annotation": "datasets.dataset",
    "Channel": "channels.probes",
    "Dataset": "datasets.dataset",
    "Face": "model.face",
    "Layout": "basics.layouts",
    "LineamentError": "basics.errors",
    "Model": "model.model",
    "Report": "uses.report",
    "Result": "uses.batch",
    "Tracker": "uses.tracking",
    "ViolaJones": "model.opencv",
    "YuNet": "model.opencv",
    "cross_validate": "uses.evaluation",
    "detect": "model.loading",
    "detect_many": "uses.batch",
    "detect_to_file": "uses.batch",
    "draw": "shapes.drawing",
    "evaluate": "uses.evaluation",
    "load": "model.loading",
    "read_dataset": "datasets.io",
    "read_video": "uses.video",
    "register_channel": "channels.probes",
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
