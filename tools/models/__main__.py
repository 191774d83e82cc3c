"""python -m tools.models DATA WORK [MODEL...] rebuilds bundled models. It resumes from what WORK holds."""

import sys
from dataclasses import replace
from pathlib import Path

from lineament.core.bundled import RESEARCH, WEIGHTS
from tools.detectors.build import open_detector, research_detector
from tools.models.measures import with_measures
from tools.models.mesh import mesh
from tools.models.research import research_model
from tools.sources import described

data, work, *names = sys.argv[1:]
for name in names or ("mesh", *RESEARCH):
    if name == "mesh":
        model, made = with_measures(mesh(Path(work)), Path(work)), open_detector(Path(work))
    else:
        model, made = research_model(name, Path(data), Path(work)), research_detector(Path(data), Path(work))
    parts = {"landmarks": model.about["landmarks"], "detector": made["about"]}
    about = model.about | {part: described(own["sources"]) for part, own in parts.items()}
    replace(model, detector=made["detector"], about=about).save(WEIGHTS / f"{name}.safetensors")
