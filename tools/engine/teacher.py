"""The teacher. It runs in MediaPipe's own environment, so it imports nothing of Lineament.

python teacher.py points|faces LIST OUT reads the pictures named in the file LIST and writes the array OUT.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions import face_detection, face_mesh

POINTS = 478
PADDING = 56  # without it, a face that fills its picture is not found
# Mirrored or not, degrees, and zoom. The views' mean is steadier than any one, and their spread shows doubt.
VIEWS = ((False, 0, 1.0), (True, 0, 1.0), (True, 7, 0.95), (False, 7, 1.04))


def _points(mesh: face_mesh.FaceMesh, picture: np.ndarray) -> np.ndarray | None:
    found = mesh.process(picture).multi_face_landmarks
    if not found:
        return None
    # A point is 17 bytes on the wire, which is ten times quicker to read than its attributes.
    wire = np.dtype({"names": list("xyz"), "formats": ["<f4"] * 3, "offsets": [3, 8, 13], "itemsize": 17})
    rows = np.frombuffer(found[0].SerializeToString(), wire, POINTS)
    height, width, _ = picture.shape
    return np.column_stack([rows["x"] * width - 0.5, rows["y"] * height - 0.5, rows["z"] * width])


def _views(mesh: face_mesh.FaceMesh, picture: np.ndarray) -> np.ndarray:
    """(views, points, 3) in the picture's pixels, NaN if lost. Mirrored views keep the mirror's order."""
    padded = cv2.copyMakeBorder(picture, *[PADDING] * 4, cv2.BORDER_REPLICATE)
    out = np.full((len(VIEWS), POINTS, 3), np.nan, np.float32)
    # The mesh follows each picture from the one before, so a first look only says where to look.
    first = next((found for _ in range(2) if (found := _points(mesh, padded)) is not None), None)
    if first is None:
        return out
    x, y, _ = (first.min(0) + first.max(0)) / 2
    for k, (mirrored, angle, zoom) in enumerate(VIEWS):
        move = cv2.getRotationMatrix2D((float(x), float(y)), angle, zoom)
        if mirrored:
            move[0] = [0, 0, 2 * x] - move[0]
        view = cv2.warpAffine(padded, move, padded.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        if (found := _points(mesh, view)) is not None:
            back = cv2.invertAffineTransform(move)
            out[k] = np.column_stack(
                [found[:, :2] @ back[:, :2].T + back[:, 2] - PADDING, found[:, 2] / zoom]
            )
    return out


def _read(path: str) -> np.ndarray:
    return cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)


def points(paths: list[str]) -> np.ndarray:
    with face_mesh.FaceMesh(refine_landmarks=True, min_detection_confidence=0.3) as mesh:
        return np.array([_views(mesh, _read(path)) for path in paths])


def faces(paths: list[str]) -> np.ndarray:
    """Rows of a picture's number, a box and its score, by the full-range BlazeFace."""
    rows = []
    with face_detection.FaceDetection(0.3, model_selection=1) as detector:
        for number, picture in enumerate(map(_read, paths)):
            height, width, _ = picture.shape
            # Quarters that overlap show it the small faces too.
            tiles = [(0, 0, width, height)] + [
                (i * width // 4, j * height // 4, width // 2, height // 2) for i in range(3) for j in range(3)
            ]
            for x, y, w, h in tiles:
                for found in detector.process(picture[y : y + h, x : x + w].copy()).detections or ():
                    box = found.location_data.relative_bounding_box
                    left, top = x + box.xmin * w, y + box.ymin * h
                    rows.append(
                        (number, left, top, left + box.width * w, top + box.height * h, found.score[0])
                    )
    return np.array(rows, np.float32).reshape(-1, 6)


if __name__ == "__main__":
    job, listing, out = sys.argv[1:]
    cv2.setNumThreads(1)
    np.save(out, {"points": points, "faces": faces}[job](Path(listing).read_text().splitlines()))
