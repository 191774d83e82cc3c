"""Errors, geometry, layouts, image input and the tools that kernels are built with."""
