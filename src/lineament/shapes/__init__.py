"""Functions of points and pixels alone: pose, alignment, drawing and error metrics."""
