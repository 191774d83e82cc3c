"""Many images at once: on every core or on a cluster, as a stream of results or into a file."""

from lineament.batch.job import Result
from lineament.batch.saving import detect_to_file
from lineament.batch.streaming import detect_many

__all__ = ["Result", "detect_many", "detect_to_file"]
