"""Scenes and video files that the tests make."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage


@cache
def portrait():
    """Grace Hopper's head, 130 x 160, from Matplotlib's sample data."""
    with pytest.importorskip("matplotlib.cbook").get_sample_data("grace_hopper.jpg") as file:
        return Image.open(file).convert("RGB").crop((130, 60, 390, 380)).reduce(2)


@cache
def _ground(seed):
    grey = 120 + 250 * ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((240, 400)), 4)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8)).convert("RGB")


def scene(*corners, head=None, seed=0):
    """A 400 x 240 picture with a head at each top left corner."""
    picture = _ground(seed).copy()
    for corner in corners:
        picture.paste(head or portrait(), corner)
    return np.array(picture)


def noisy(image, rng, sigma=5):
    return (image + sigma * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)


def write_clip(
    path, images, milliseconds=None, *, codec="libx264", matrix=None, sound=0, aspect=1, **options
):
    """25 frames a second, or at the given times. `matrix` is the display matrix's a, b, c and d."""
    av = pytest.importorskip("av")
    tick = Fraction(1, 1000 if milliseconds else 25)
    with av.open(f"file:{path}", "w", container_options=options) as file:
        height, width, _ = images[0].shape
        settings = {"preset": "superfast", "crf": "16"} if codec == "libx264" else {}
        stream = file.add_stream(codec, 25, settings, width=width, height=height, time_base=tick)
        stream.codec_context.pix_fmt = "yuv444p" if width % 2 else "yuv420p"
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if matrix:
            a, b, c, d = (sign << 16 for sign in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        if sound:
            audio = file.add_stream("aac", 8000, layout="mono")
            samples = np.zeros((1, 8000 * sound), np.float32)
            samples[0, 4000:4040] = np.sin(np.arange(40))  # a click at 0.5 s
            noise = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            noise.sample_rate, noise.pts = 8000, 0
            file.mux([*audio.encode(noise), *audio.encode()])
        for image, stamp in zip(images, milliseconds or range(len(images)), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image))
            frame.pts, frame.time_base = stamp, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def cut_short(path, share=0.7):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path
