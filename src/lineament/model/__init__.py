"""The cascade, the detector, the confidence, their result and their file."""
