"""The models that this build holds. The open build lacks the research ones."""

from pathlib import Path

WEIGHTS = Path(__file__).parents[1] / "weights"
RESEARCH = ("accurate", "fast")
BUNDLED = tuple(name for name in (*RESEARCH, "mesh") if (WEIGHTS / f"{name}.safetensors").is_file())
DEFAULT_MODEL = BUNDLED[0]
MODEL_HELP = f"{', '.join(BUNDLED)}, or a model file."
