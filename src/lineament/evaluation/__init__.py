"""Measuring a model against labelled data."""
