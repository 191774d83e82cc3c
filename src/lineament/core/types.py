"""Array and box types, fixed in one place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Single precision places a point to a thousandth of a pixel in a 16,000 px image, and doubles vector width.
Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2
