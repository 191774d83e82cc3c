from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from clips import noisy, portrait, scene
from drawn import RECIPE, kites, with_points
from PIL import Image

import lineament
from lineament import Layout, LineamentError, Tracker
from lineament.shapes.geometry import box_hits

LEFT, RIGHT = (20, 40), (250, 40)


def run(frames, tracker=None):
    tracker = tracker or Tracker()
    return [tracker.update(frame) for frame in frames]


def ids(frames, tracker=None):
    return [[face.track_id for face in faces] for faces in run(frames, tracker)]


def shapes(frames, tracker=None):
    return np.array([face.points for [face] in run(frames, tracker)])


def steps(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=-1).mean()


@pytest.fixture(scope="module")
def clip(data_folder):
    pytest.importorskip("av")
    return lambda name: lineament.read_video(data_folder / "video" / name)


@pytest.fixture(scope="module")
def stranger(clip):
    """Another person's head, whose face lies where the portrait's does."""
    with clip("webcam.mp4") as video:
        image = next(video).image
    [own], [other] = lineament.detect(portrait()), lineament.detect(image)
    scale = (other.box[2] - other.box[0]) / (own.box[2] - own.box[0])
    left, top = other.points.mean(0) - scale * own.points.mean(0)
    return Image.fromarray(image).transform(
        portrait().size, Image.Transform.AFFINE, (scale, 0, left, 0, scale, top), Image.Resampling.BICUBIC
    )


@pytest.mark.parametrize("model", [None, "fast"])
def test_a_face_in_the_first_frame_is_reported_at_once_as_detection_would(model):
    [face], [found] = (
        Tracker(model).update(scene(LEFT)),
        lineament.load(model or "accurate").detect(scene(LEFT)),
    )
    assert (face.track_id, face.points.dtype) == (1, np.float32)
    assert np.linalg.norm(face.points - found.points, axis=1).mean() < 1
    assert box_hits(np.array([face.box]), np.array([found.box])).all()


@pytest.mark.parametrize("present", [[], [LEFT]], ids=["alone", "beside another"])
@pytest.mark.parametrize("start", [1, 2, 11, 17])
def test_a_face_that_enters_is_reported_at_once_where_it_is(present, start):
    *_, before, after = run([scene(*present)] * start + [scene(*present, RIGHT)])
    assert (len(before), [face.track_id for face in after]) == ((1, [1, 2]) if present else (0, [1]))
    assert np.linalg.norm(after[-1].points - lineament.detect(scene(RIGHT))[0].points, axis=1).mean() < 1


def test_a_face_that_fades_in_is_found_within_ten_frames():
    before, after = scene(LEFT), scene(LEFT, RIGHT).astype(int)
    frames = [np.uint8(before + share * (after - before)) for share in np.linspace(0, 1, 31)]
    assert ids(frames + frames[-1:] * 10)[-1] == [1, 2]


def test_the_first_frame_has_all_that_detection_finds_even_a_profile(clip):
    with clip("three_people.mp4") as video:
        frames = [frame.image for frame in islice(video, 15)]
    assert len(lineament.detect(frames[0])) == 3
    assert ids(frames) == [[1, 2, 3]] * 15


def test_no_fit_below_min_score_is_reported_and_its_track_goes_on(clip):
    tracker = Tracker(min_score=0.6)
    result = [tracker.update(*frame) for frame in islice(clip("three_people.mp4"), 470, 500)]
    assert min(face.score for faces in result for face in faces) >= 0.6
    assert min(map(len, result)) < 3
    assert {face.track_id for faces in result for face in faces} == {1, 2, 3}


def test_all_rotations_begins_a_track_on_a_face_that_lies_and_its_box_lies_too():
    [upright], lying = Tracker().update(scene(LEFT)), np.rot90(scene(LEFT))
    assert Tracker().update(lying) == []
    *_, [face] = run([lying] * 3, Tracker(all_rotations=True))
    low, high = np.reshape(face.box, (2, 2))
    assert high - low == pytest.approx(np.ptp(np.reshape(upright.box, (2, 2)), axis=0)[::-1], abs=3)
    assert (low <= face.points).all() and (face.points <= high).all()


def test_no_more_ids_are_given_than_there_are_objects(stranger):
    both = scene(LEFT)
    both[:, 200:] = scene(RIGHT, head=stranger)[:, 200:]
    frames = [both] * 3 + [scene()] * 60 + [np.roll(both, 200, axis=1)] * 2
    first, *_, last = run(frames, Tracker(objects=2))
    assert sorted(face.track_id for face in last) == [1, 2]
    assert [face.box[0] < 200 for face in first] == [face.box[0] > 200 for face in last]
    assert ids(frames)[-1] == [3, 4]


def test_a_small_face_that_enters_beside_a_large_one_is_found_too():
    large = np.pad(scene(LEFT), [(0, 240), (0, 240), (0, 0)], "edge")
    both = large.copy()
    both[300:380, 500:565] = portrait().reduce(2)
    assert ids([large] + [both] * 10)[-1] == [1, 2]


def test_a_still_face_under_noise_neither_drifts_nor_jitters_as_detection_does():
    rng = np.random.default_rng(0)
    frames = [noisy(scene(LEFT), rng) for _ in range(150)]
    tracked, detected = shapes(frames), np.array([lineament.detect(f)[0].points for f in frames[:25]])
    assert steps(tracked) < 0.25 * steps(detected)
    assert np.linalg.norm(tracked[-30:].mean(0) - tracked[10:40].mean(0), axis=1).mean() < 0.15
    assert np.linalg.norm(tracked[-1] - detected.mean(0), axis=1).mean() < 1


@pytest.mark.parametrize("speed", [3, 12, 30])
def test_a_face_that_starts_and_turns_back_abruptly_keeps_its_id_and_lags_by_less_than_a_frame(speed):
    xs = 10 + speed * np.array([0] * 10 + [*range(8), *range(8, -1, -1)])
    result = run([scene((int(x), 40)) for x in xs])
    assert {face.track_id for [face] in result} == {1}
    errors = np.array([face.points[:, 0].mean() for [face] in result]) - xs
    assert abs(errors[10:] - errors[9]).max() < min(0.5 * speed, 3)


def test_a_face_is_followed_as_it_rolls_upside_down():
    picture = Image.fromarray(scene((135, 40)))
    result = run([picture.rotate(angle, Image.Resampling.BILINEAR) for angle in range(0, 181, 6)])
    [first], [last] = result[0], result[-1]
    assert last.track_id == 1
    assert np.linalg.norm((399, 239) - last.points - first.points, axis=1).mean() < 1.5


def test_smoothing_keeps_the_blinks_and_turns_of_a_real_face(clip):
    trackers = Tracker(), Tracker(smooth=False)
    faces = [[tracker.update(*frame)[0] for tracker in trackers] for frame in clip("webcam.mp4")]
    eyes, yaws = (
        np.array([[measure(face) for face in pair] for pair in faces]).T
        for measure in (lambda face: np.mean(face.aspect_ratios[:2]), lambda face: face.pose.yaw)
    )
    closing, turning = np.diff(eyes), np.diff(yaws)
    blinks, turns = np.argsort(closing[1])[:4], np.argsort(-abs(turning[1]))[:10]
    assert closing[1, blinks].max() < -0.03
    assert closing[0, blinks].sum() / closing[1, blinks].sum() > 0.8
    assert np.median(turning[0, turns] / turning[1, turns]) > 0.85


@pytest.mark.parametrize("event", ["gone", "covered", "cut", "black", "smaller picture"])
def test_a_track_ends_at_once_when_its_face_does_and_nothing_stays_behind(event):
    after = {
        "gone": scene(),
        "covered": scene(LEFT, head=Image.new("RGB", portrait().size, "tan")),
        "cut": scene(seed=1),
        "black": np.zeros((240, 400, 3), np.uint8),
        "smaller picture": np.zeros((1, 1), np.uint8),
    }[event]
    assert ids([scene(LEFT)] * 5 + [after] * 12) == [[1]] * 5 + [[]] * 12


def test_no_shape_stays_on_real_backgrounds_after_a_cut(data_folder):
    stayed = 0
    for path in sorted((data_folder / "backgrounds" / "train").glob("*.jpg"))[:40]:
        background = Image.open(path).resize((400, 240))
        stayed += 1 in ids([scene((135, 40)), background, background])[-1]
    assert stayed == 0


def test_a_face_that_walks_out_is_followed_to_the_edge_and_no_further():
    xs = range(200, 480, 8)
    result = ids([scene((x, 40)) for x in xs])
    assert all(found == [1] for x, found in zip(xs, result, strict=True) if x < 290)
    assert all(found == [] for x, found in zip(xs, result, strict=True) if x > 370)


@pytest.mark.parametrize("between", [0, 6], ids=["cut", "after a pause"])
def test_another_person_in_the_same_place_gets_another_id(stranger, between):
    result = ids([scene(LEFT)] * 5 + [scene()] * between + [scene(LEFT, head=stranger)] * 10)
    assert result[-1] == [2]
    assert [1] not in result[5:]


@pytest.mark.parametrize(("step", "expected"), [(1 / 30, 1), (0.5, 2)])
def test_a_hidden_face_comes_back_under_its_id_only_after_a_short_time(step, expected):
    tracker = Tracker()
    for i, frame in enumerate([scene(LEFT)] * 3 + [scene()] * 8 + [scene((60, 50))] * 4):
        faces = tracker.update(frame, i * step)
    assert [face.track_id for face in faces] == [expected]


def test_two_people_keep_their_ids_when_one_passes_behind_the_other(stranger):
    frames = []
    for x in range(0, 271, 9):
        frames.append(scene((x, 40), head=stranger))
        frames[-1][40:200, 135:265] = portrait()
    result = run(frames)
    first, last = (
        [face.track_id for face in sorted(r, key=lambda f: f.box[0])] for r in (result[0], result[-1])
    )
    assert first == last[::-1] and len(first) == 2
    assert np.ptp([face.box[0] for faces in result for face in faces if face.track_id == first[1]]) < 4
    assert len(result[15]) == 1


def test_a_mouth_that_is_suddenly_covered_does_not_change_the_id():
    covered = scene(LEFT)
    left, top = lineament.detect(covered)[0]["mouth"].min(0).astype(int) - 4
    covered[top : top + 22, left : left + 42] = 200, 150, 120
    assert ids([scene(LEFT)] * 8 + [covered] * 3) == [[1]] * 11


@pytest.mark.parametrize("name", ["hand_over_mouth.mkv", "changing_light.wmv"])
@pytest.mark.parametrize("every", [1, 5])
def test_one_person_is_one_unbroken_track_also_when_frames_are_skipped(clip, name, every):
    tracker = Tracker()
    frames = islice(clip(name), 0, None, every)
    assert {tuple(face.track_id for face in tracker.update(*frame)) for frame in frames} == {(1,)}


def test_each_of_three_people_keeps_one_id(clip):
    tracker = Tracker()
    result = [tracker.update(*frame) for frame in clip("three_people.mp4")]
    seen = [face.track_id for faces in result for face in faces]
    assert set(seen) == {1, 2, 3}
    assert np.bincount(seen)[1:].min() > 0.93 * len(result)
    # In these frames they stand in their first order, and in frame 522 the right two have changed places.
    orders = [[f.track_id for f in sorted(result[i], key=lambda f: f.box[0])] for i in (30, 470, 701, 522)]
    left, middle, right = orders[0]
    assert orders[1:] == [orders[0], orders[0], [left, right, middle]]


def test_the_detector_runs_once_in_ten_frames_and_not_at_all_once_max_faces_are_found():
    boxes, calls = [face.box for face in lineament.detect(scene(LEFT, RIGHT))], []
    model = lineament.load().with_detector(lambda image: calls.append(image) or boxes)
    assert ids([scene(LEFT, RIGHT)] * 30, Tracker(model)) == [[1, 2]] * 30
    assert len(calls) == 3
    assert ids([scene(LEFT, RIGHT)] * 30, Tracker(model, max_faces=1)) == [[1]] * 30
    assert len(calls) == 4


def test_min_size_leaves_out_smaller_faces():
    assert Tracker(min_size=200).update(scene(LEFT)) == []


def test_a_reused_buffer_is_left_alone_and_earlier_results_do_not_change():
    buffer, tracker = scene(LEFT), Tracker()
    [first] = tracker.update(buffer)
    before = first.points.copy()
    for x in range(22, 46, 2):
        buffer[:] = scene((x, 40))
        [face] = tracker.update(buffer)
        assert (buffer == scene((x, 40))).all()
    assert (first.points == before).all()
    assert (face.points - before).mean(0) == pytest.approx((24, 0), abs=1)


def test_times_that_repeat_run_back_or_are_left_out_do_not_break_a_track():
    tracker = Tracker()
    for x, time in enumerate([5, 5, 1, None, np.float32(2), 1e9, 1e9 + 0.03]):
        [face] = tracker.update(scene((20 + x, 40)), time)
        assert face.track_id == 1 and np.isfinite(face.points).all()


@pytest.mark.parametrize(
    "options",
    [
        {"objects": 0},
        {"min_size": 3},
        {"max_faces": 0},
        {"max_faces": 1.5},
        {"min_score": 2},
        {"model": "absent"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(LineamentError, match=next(iter(options))):
        Tracker(**options)


@pytest.mark.parametrize("time", [float("nan"), "0.1"])
def test_a_time_that_is_no_number_is_refused(time):
    with pytest.raises(LineamentError, match="give seconds"):
        Tracker().update(scene(), time)


@pytest.mark.parametrize("chosen", [[0, 1, 2, 3, 4], [4]], ids=["five points", "one point"])
def test_a_model_of_other_objects_follows_them_out_of_the_middle_and_lets_go(tmp_path, chosen):
    data = kites(tmp_path, 41, seed=0)
    if len(chosen) == 1:
        data = with_points(data, data.points[:, chosen], Layout.numbered(1))
    recipe = RECIPE | {"detector": {"kind": "whole"}}
    model = lineament.train(replace(data, annotations=data.annotations[1:]), recipe, progress=False)
    kite, tracker = data.annotations[0], Tracker(model)
    picture = np.asarray(Image.open(kite.image))
    for shift in range(0, 90, 3):
        [found] = tracker.update(np.pad(picture, [(0, 0), (shift, 0)], "edge"))
        assert found.track_id == 1
        assert np.linalg.norm(found.points - (shift, 0) - kite.points, axis=1).mean() < 3
    assert ids([np.full_like(picture, 80)] * 4, tracker) == [[]] * 4
