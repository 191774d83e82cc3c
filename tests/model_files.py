"""The inside of a model file, for tests that spoil it."""

import json
from zlib import crc32

import safetensors.numpy

from lineament.model.migrations import FORMAT_VERSION


def opened(file):
    with safetensors.safe_open(file, "numpy") as handle:
        header = json.loads(handle.metadata()["lineament"])
    return json.loads(header["parts"]), safetensors.numpy.load(file.read_bytes())


def rewrite(file, tree, arrays, version=FORMAT_VERSION):
    """Write them with the right checksum, as a faulty converter would."""
    parts = json.dumps(tree)
    checksum = crc32(b"".join([parts.encode(), *(arrays[name].tobytes() for name in sorted(arrays))]))
    header = json.dumps({"version": version, "checksum": checksum, "parts": parts})
    file.write_bytes(safetensors.numpy.save(arrays, {"lineament": header}))
