"""Points in MediaPipe Face Mesh's order, on the subject's right; the mirror pairs give the left."""

POINTS, SURFACE = 478, 468
# From the outer corner to the inner one.
UPPER_LID = (33, 246, 161, 160, 159, 158, 157, 173, 133)
LOWER_LID = (33, 7, 163, 144, 145, 153, 154, 155, 133)
UPPER_BROW, LOWER_BROW = (70, 63, 105, 66, 107), (46, 53, 52, 65, 55)
# From the corner to the middle.
INNER_UPPER_LIP, INNER_LOWER_LIP = (78, 191, 80, 81, 82, 13), (78, 95, 88, 178, 87, 14)
UPPER_LIP, LOWER_LIP = (61, 185, 40, 39, 37, 0), (61, 146, 91, 181, 84, 17)
NOSE_BASE = (64, 98, 97, 2)
# From the forehead to the chin.
NOSE_BRIDGE = (168, 6, 197, 195, 5, 4)
OVAL = (10, 109, 67, 103, 54, 21, 162, 127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152)
IRISES = (range(468, 473), range(473, 478))  # the right, then the left; each begins with its centre
