"""The face detectors of the bundled models: the scenes that they learn from, and their training."""
