"""Annotated data sets and their file formats."""
