"""From an image to boxes: the scanner, the verifier, and adapters for other detectors."""
