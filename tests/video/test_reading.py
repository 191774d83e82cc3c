import socket
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from clips import cut_short, noisy, scene, write_clip
from PIL import Image

import lineament
from lineament import LineamentError, read_video

av = pytest.importorskip("av")

CODECS = {"mp4": "libx264", "mkv": "libx264", "avi": "libx264", "ts": "libx264", "wmv": "wmv2", "flv": "flv"}


@pytest.fixture(scope="module")
def images():
    """Forty small frames that grow lighter, with noise so that each takes room in a file."""
    rng = np.random.default_rng(0)
    return [noisy(np.full((48, 64, 3), 40 + 4 * i), rng, 15) for i in range(40)]


def numbers(frames):
    return [round((frame.image.mean() - 39) / 4) for frame in frames]


def until_error(path):
    frames = []
    with pytest.raises(LineamentError) as error:
        for frame in read_video(path):
            frames.append(frame)
    return frames, str(error.value)


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(("suffix", "codec"), [*CODECS.items(), ("h264", "libx264")])
def test_every_frame_comes_in_order_with_its_time(tmp_path, images, suffix, codec, threads, monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", threads)
    frames = list(read_video(write_clip(tmp_path / f"clip.{suffix}", images, codec=codec)))
    assert len(frames) == 40 and (np.diff([frame.image.mean() for frame in frames]) > 0).all()
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 25, abs=1e-3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_frame_rate_gives_the_true_times(tmp_path, images, suffix):
    times = [0, 33, 50, 200, 210, 900, 933, 2500]
    video = read_video(write_clip(tmp_path / f"clip.{suffix}", images[:8], times))
    assert [frame.time * 1000 for frame in video] == pytest.approx(times)


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((1, 0, 0, 1), lambda image: image),
        ((0, 1, -1, 0), np.rot90),  # a phone held upright
        ((0, -1, 1, 0), lambda image: np.rot90(image, -1)),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda image: image.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda image: np.rot90(image, 2).swapaxes(0, 1)),
    ],
)
def test_rotation_metadata_gives_upright_pixels_and_points(tmp_path, matrix, stored):
    upright, tracker = scene((30, 20)), lineament.Tracker()
    frames = list(read_video(write_clip(tmp_path / "phone.mov", [stored(upright)] * 3, matrix=matrix)))
    assert len(frames) == 3
    for frame in frames:
        assert abs(frame.image - upright.astype(int)).mean() < 3
        [face] = tracker.update(*frame)
        assert np.linalg.norm(face.points - lineament.detect(upright)[0].points, axis=1).mean() < 1


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv"])
def test_a_file_cut_short_gives_its_frames_and_then_says_so(tmp_path, images, suffix, threads, monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", threads)
    options = {"movflags": "faststart"} if suffix == "mp4" else {}
    path = cut_short(write_clip(tmp_path / f"clip.{suffix}", images, codec=CODECS[suffix], **options))
    frames, message = until_error(path)
    assert 8 < len(frames) < 36
    assert numbers(frames[:8]) == list(range(8))
    assert str(path) in message and "cut short" in message


@pytest.mark.parametrize(("name", "count"), [("changing_light.wmv", 88), ("hand_over_mouth.mkv", 47)])
def test_real_files_are_whole_and_their_halves_are_not(data_folder, tmp_path, name, count):
    (tmp_path / name).write_bytes((data_folder / "video" / name).read_bytes())
    assert sum(1 for _ in read_video(tmp_path / name)) == count
    frames, message = until_error(cut_short(tmp_path / name, 0.5))
    assert count / 4 < len(frames) < count and "cut short" in message


@pytest.mark.parametrize("threads", ["1", "3"])
def test_damage_in_the_middle_is_reported_after_the_frames_beyond_it(tmp_path, images, threads, monkeypatch):
    monkeypatch.setenv("LINEAMENT_THREADS", threads)
    path = write_clip(tmp_path / "clip.mp4", images)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = b"\xff" * 3000
    path.write_bytes(content)
    frames, message = until_error(path)
    assert frames[-1].time > 1.4 and "damaged" in message


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_pictures_is_no_damage(tmp_path, images, suffix):
    assert len(list(read_video(write_clip(tmp_path / f"clip.{suffix}", images, sound=4)))) == 40


def test_a_stream_that_changes_its_size_or_shape_is_fitted_to_its_first_window(tmp_path):
    parts = [(48, 64, 1), (24, 32, 1), (96, 64, 2), (64, 48, 1)]
    (tmp_path / "all.h264").write_bytes(
        b"".join(
            write_clip(
                tmp_path / "a.h264", [np.full((*size, 3), 200, np.uint8)] * 12, aspect=aspect
            ).read_bytes()
            for *size, aspect in parts
        )
    )
    frames = np.array([frame.image for frame in read_video(tmp_path / "all.h264")])
    assert frames.shape == (48, 48, 64, 3)
    assert (frames[:, 24, :, 0] > 100).sum(1).tolist() == [64] * 36 + [36] * 12
    assert frames[-1, 24, 13:15, 0] == pytest.approx([0, 200], abs=3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_oblong_pixels_become_square(tmp_path, suffix):
    upright = scene((30, 20))
    squeezed = np.asarray(Image.fromarray(upright).resize((300, 240)))
    [frame] = read_video(write_clip(tmp_path / f"wide.{suffix}", [squeezed], aspect="4/3"))
    assert abs(frame.image - upright.astype(int)).mean() < 3


def one_frame(path, codec, frame, format=None, **settings):
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, 25, width=frame.width, height=frame.height)
        for name, value in {"pix_fmt": format or frame.format.name, **settings}.items():
            setattr(stream.codec_context, name, value)
        file.mux([*stream.encode(frame), *stream.encode()])
    return next(read_video(path)).image


@pytest.mark.parametrize("matrix", [8, 10, 12, 14])
def test_every_colour_matrix_is_read_and_ycgco_in_its_own_colours(tmp_path, matrix):
    frame = av.VideoFrame.from_ndarray(
        np.full((48, 64, 3), (110, 118, 208), np.uint8).transpose(2, 0, 1), "yuv444p"
    )
    frame.colorspace, frame.color_range = matrix, 2
    image = one_frame(tmp_path / "a.mkv", "libx264", frame, colorspace=matrix, color_range=2)
    if matrix == 8:
        assert image[9, 9] == pytest.approx((200, 100, 40), abs=2)
    assert image[9, 9] @ [0.28, 0.63, 0.09] == pytest.approx(110, abs=15)


@pytest.mark.parametrize(
    ("name", "codec", "format"), [("a.mov", "qtrle", "argb"), ("a.webm", "libvpx-vp9", "yuva420p")]
)
def test_what_is_transparent_in_a_video_is_white(tmp_path, name, codec, format):
    pixels = np.full((48, 64, 4), 60, np.uint8)
    pixels[:, :32, 3], pixels[:, 32:, 3] = 0, 255
    image = one_frame(tmp_path / name, codec, av.VideoFrame.from_ndarray(pixels, "rgba"), format)
    assert image[24, [8, 56], 0] == pytest.approx([255, 60], abs=5)


def test_12_bits_in_a_16_bit_video_keep_their_detail(tmp_path):
    grey = np.arange(256, dtype=np.uint16).reshape(16, 16)
    image = one_frame(tmp_path / "a.mkv", "ffv1", av.VideoFrame.from_ndarray(grey * 16, "gray16le"))
    assert abs(image[..., 1] - grey.astype(int)).max() <= 1


@pytest.mark.parametrize("suffix", ["tif", "webp", "gif", "png"])
def test_the_pages_of_a_picture_are_frames(tmp_path, images, suffix):
    first, *rest = (Image.fromarray(image[..., 0]) for image in images[:4])
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=50, lossless=True)
    frames = list(read_video(tmp_path / f"a.{suffix}"))
    assert numbers(frames) == [0, 1, 2, 3] and frames[0].image.shape == (48, 64, 3)
    assert frames[3].time == pytest.approx(0.1 if suffix == "tif" else 0.15)


def test_frames_that_a_webm_has_lost_are_reported_but_a_pause_is_no_loss(tmp_path, images):
    times = [*range(0, 800, 40), *range(3000, 3800, 40)]
    path = write_clip(tmp_path / "clip.webm", images, times, codec="libvpx", cluster_time_limit="200")
    assert len(list(read_video(path))) == 40
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    frames, message = until_error(path)
    assert len(frames) < 40 and "damaged" in message


def test_what_is_no_video_is_refused_by_name(tmp_path, images):
    cut_short(write_clip(tmp_path / "no index.mp4", images))
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("A line of text.\n" * 500)
    (tmp_path / "folder.mp4").mkdir()
    for path in [*tmp_path.iterdir(), tmp_path / "absent.mp4"]:
        with pytest.raises(LineamentError, match=path.name):
            read_video(path)
    with pytest.raises(LineamentError, match="not bytes"):
        read_video(b"")


@pytest.mark.skipif(sys.platform == "win32", reason="a colon cannot be part of a name")
@pytest.mark.parametrize("name", ["12:30 été 動画.MP4", "concat:a.mp4", "100%d.mp4", "-.mp4", "\udce9.mp4"])
def test_any_name_is_just_a_files_name(tmp_path, images, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip.mp4", images[:3]).rename(name)
    assert numbers(read_video(name)) == [0, 1, 2]


def test_neither_a_url_nor_a_playlist_reaches_a_server_or_another_file(tmp_path, images):
    write_clip(tmp_path / "private.ts", images)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/clip.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        texts = {"remote.m3u8": playlist.format(url), "local.m3u8": playlist.format("private.ts")}
        texts["list.mp4"] = "ffconcat version 1.0\nfile private.ts\n"
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        for source in (url, *(tmp_path / name for name in texts)):
            with pytest.raises(LineamentError):
                read_video(source)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("platform", "request_"),
    [
        ("linux", ("/dev/video1", "v4l2")),
        ("darwin", ("1:none", "avfoundation")),
        ("win32", ("video=B", "dshow")),
    ],
)
def test_a_number_opens_that_camera_and_times_count_from_its_first_frame(
    tmp_path, images, monkeypatch, platform, request_
):
    camera, opened = av.open(write_clip(tmp_path / "camera.mkv", images[:3], [7000, 7040, 7100])), []
    kinds = {"A": "video", "microphone": "audio", "B": "video"}
    devices = [SimpleNamespace(name=name, media_types=[kind]) for name, kind in kinds.items()]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: devices)
    monkeypatch.setattr(av, "open", lambda name, format, **_: opened.append((name, format)) or camera)
    monkeypatch.setattr("lineament.video.reading.sys", SimpleNamespace(platform=platform))
    assert [frame.time for frame in read_video(1)] == [0, 0.04, 0.1]
    assert opened == [request_]


def test_a_camera_that_cannot_be_opened_is_named_with_the_reason(monkeypatch):
    def busy(*_, **__):
        raise OSError(16, "Device or resource busy")

    monkeypatch.setattr(av, "open", busy)
    monkeypatch.setattr("lineament.video.reading.sys", SimpleNamespace(platform="linux"))
    with pytest.raises(LineamentError, match="camera 2: Device or resource busy"):
        read_video(2)


def test_metadata_that_is_not_utf8_does_not_matter(tmp_path, images):
    path = write_clip(tmp_path / "clip.mkv", images)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9\xfff"))
    assert len(list(read_video(path))) == len(images)


def test_a_video_that_is_closed_early_gives_no_more_frames(tmp_path, images):
    with read_video(write_clip(tmp_path / "clip.mp4", images)) as video:
        assert (video.rate, video.duration, next(video).time) == (25, 1.6, 0)
    assert list(video) == []
