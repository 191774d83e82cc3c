"""Every source that bundled weights learn from, with its credit and terms, and where it is kept."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from lineament.core.errors import require


class Source(NamedTuple):
    credit: str
    terms: str  # an SPDX expression
    commercial: bool
    folder: str = ""  # within LINEAMENT_SOURCES


RESEARCH = "LicenseRef-Non-Commercial"
SOURCES = {
    "FairFace": Source("Kärkkäinen and Joo", "CC-BY-4.0", True, "fairface/fair_face/train"),
    "ICT-FaceKit": Source("USC Institute for Creative Technologies", "MIT", True, "ict/FaceXModel"),
    "NIPS 2017 photographs": Source("the authors in its images.csv", "CC-BY-2.0", True, "ssa/dataset/images"),
    "Pointing'04": Source(
        "Gourier, Hall and Crowley", "LicenseRef-Pointing04", True, "pointing/HPE/Prima_Dataset"
    ),
    "MediaPipe 0.10.14": Source("Google; the teacher of model-labelled points", "Apache-2.0", True),
    "300-W": Source("Sagonas et al.; AFW, HELEN, LFPW", RESEARCH, False),
    "WIDER FACE": Source("Yang et al.", RESEARCH, False),
    "LFW": Source("Huang et al.; points by Dantone et al.", RESEARCH, False),
    "ImageNet": Source("Deng et al., and other photographs without a face", RESEARCH, False),
    "YuNet": Source(
        "Shiqi Yu; it model-labelled the boxes of 300-W, and learnt from WIDER FACE", "MIT", False
    ),
}


def folder(name: str) -> Path:
    path = Path(os.environ.get("LINEAMENT_SOURCES", "../sources")) / SOURCES[name].folder
    require(path.is_dir(), f"There is no folder {path}. Put {name} there, or set LINEAMENT_SOURCES.")
    return path


def described(names: Iterable[str]) -> dict[str, Any]:
    """What a model file says of a part that descends from these sources."""
    sources = {name: SOURCES[name] for name in sorted(set(names))}
    return {
        "data": ", ".join(sources),
        "terms": "Commercial use is allowed, with credit to the data."
        if all(source.commercial for source in sources.values())
        else "Non-commercial use only, as the training data requires.",
        "sources": {name: {"credit": own.credit, "terms": own.terms} for name, own in sources.items()},
    }
