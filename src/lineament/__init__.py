"""Lineament: faces and their landmarks on a CPU, and training on your own points.

The public names load on first use, so that importing the package does not import Numba.
"""

lazy from .batch import Result as Result
lazy from .batch import detect_many as detect_many
lazy from .batch import detect_to_file as detect_to_file
lazy from .blurring.covers import blur as blur
lazy from .blurring.files import blur_to_folder as blur_to_folder
lazy from .channels.channel import Channel as Channel
lazy from .channels.registry import register_channel as register_channel
lazy from .core.errors import LineamentError as LineamentError
lazy from .core.layouts import Layout as Layout
lazy from .datasets.dataset import Annotation as Annotation
lazy from .datasets.dataset import Dataset as Dataset
lazy from .datasets.io import read_dataset as read_dataset
lazy from .datasets.io import write_dataset as write_dataset
lazy from .detection.opencv import ViolaJones as ViolaJones
lazy from .detection.opencv import YuNet as YuNet
lazy from .evaluation.measuring import cross_validate as cross_validate
lazy from .evaluation.measuring import evaluate as evaluate
lazy from .evaluation.report import Report as Report
lazy from .model.face import Face as Face
lazy from .model.loading import detect as detect
lazy from .model.loading import load as load
lazy from .model.model import Model as Model
lazy from .shapes.drawing import draw as draw
lazy from .tracking.blinks import Blink as Blink
lazy from .tracking.blinks import find_blinks as find_blinks
lazy from .tracking.files import track_to_file as track_to_file
lazy from .tracking.people import Person as Person
lazy from .tracking.people import find_people as find_people
lazy from .tracking.tracker import Tracker as Tracker
lazy from .training.train import train as train
lazy from .video.reading import read_video as read_video
lazy from .video.writing import write_video as write_video

__all__ = [name for name in globals() if not name.startswith("_")]


def __dir__() -> list[str]:
    return __all__
