import numpy as np
import pytest
from clips import write_clip

from lineament import LineamentError, read_video, write_video
from lineament.video.writing import FORMATS

av = pytest.importorskip("av")

IMAGES = [np.full((48, 64, 3), (200, 40 + 5 * i, 90), np.uint8) for i in range(25)]


def click(path):
    """When the loudest sound is heard, counted from the first frame, and how long the sound lasts."""
    with av.open(path) as file:
        frames = list(file.decode(audio=0))
    with av.open(path) as file:
        start = next(file.decode(video=0)).time
    loudest = max(frames, key=lambda frame: abs(frame.to_ndarray().astype(float)).max())
    at = abs(loudest.to_ndarray()[0].astype(float)).argmax() / loudest.rate
    return loudest.time + at - start, sum(frame.samples for frame in frames) / loudest.rate


def copy(source, target, count=None, **options):
    with read_video(source) as video, write_video(target, video, **options) as film:
        for i, frame in enumerate(video):
            if i == count:
                break
            film.write(*frame)
    return list(read_video(target))


@pytest.mark.parametrize(
    ("source", "suffix"), [*((".mp4", s) for s in FORMATS), (".ts", ".mp4"), (".ts", ".ts")]
)
def test_a_copy_keeps_its_frames_times_colours_and_sound(tmp_path, source, suffix):
    clip = write_clip(tmp_path / f"clip{source}", IMAGES, sound=2)
    frames = copy(clip, tmp_path / f"copy{suffix}")
    assert [frame.time - frames[0].time for frame in frames] == pytest.approx(np.arange(25) / 25, abs=0.002)
    assert abs(np.array([frame.image for frame in frames], int) - IMAGES).mean() < 3
    heard, length = click(tmp_path / f"copy{suffix}")
    assert heard == pytest.approx(0.5, abs=0.05) and length == pytest.approx(2, abs=0.3)


def test_the_sound_ends_where_the_frames_were_broken_off(tmp_path):
    assert len(copy(write_clip(tmp_path / "clip.mp4", IMAGES, sound=4), tmp_path / "copy.mp4", 20)) == 20
    assert click(tmp_path / "copy.mp4")[1] == pytest.approx(0.8, abs=0.2)


def test_frames_from_anywhere_follow_at_the_rate_and_their_array_can_be_used_again(tmp_path):
    buffer = np.zeros((47, 63), np.uint8)
    with write_video(tmp_path / "new.mp4", rate=10) as film:
        for grey in range(0, 200, 20):
            buffer[:] = grey
            film.write(buffer)
    frames = list(read_video(tmp_path / "new.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 10)
    assert [frame.image.mean() for frame in frames] == pytest.approx(range(0, 200, 20), abs=3)


def test_the_source_is_never_replaced_and_no_frame_makes_no_file(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", IMAGES)
    with pytest.raises(LineamentError, match="is an input"):
        copy(clip, clip, overwrite=True)
    with pytest.raises(LineamentError, match="no frame"):
        copy(clip, tmp_path / "copy.mp4", 0)
    assert list(tmp_path.iterdir()) == [clip]
