"""Choosing and training the detector."""
