import numpy as np
import pytest

from lineament import LineamentError, Person, Tracker, find_blinks, find_people

BLINKS = [2, 5.03, 5.51, 12.27, 18]


def dips(times, middles, length=0.16):
    """1 at each middle, and a half at half the length from it."""
    return sum(0.5 ** (2 * (times - middle) / length) ** 2 for middle in middles)


@pytest.mark.parametrize("rate", [12, 30, 240])
@pytest.mark.parametrize("wide", [0.17, 0.4])
def test_the_same_blinks_are_found_in_any_eyes_at_any_frame_rate(rate, wide):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.8, 1.2, 20 * rate)) / rate
    eyes = wide * (1 - times / 100) * (1 - 0.7 * dips(times, BLINKS))
    found = find_blinks(times, eyes[:, None] + 0.004 * rng.standard_normal((len(times), 2)))
    assert [(blink.start + blink.end) / 2 for blink in found] == pytest.approx(BLINKS, abs=0.03)
    assert [blink.duration for blink in found] == pytest.approx([0.16] * 5, abs=0.05)


def test_winks_rests_noise_and_what_is_not_seen_whole_are_no_blinks():
    times, noise = np.arange(900) / 30, np.random.default_rng(0).standard_normal((900, 2))
    eyes = 0.3 + 0.004 * noise
    eyes[:, 0] -= 0.22 * dips(times, [3])
    eyes[(times > 6) & (times < 8) | (times > 14) & (times < 27)] -= 0.24
    eyes -= 0.22 * dips(times, [0, 10])[:, None]
    eyes[(times > 9.95) & (times < 11)] = np.nan
    assert find_blinks(times, eyes) == find_blinks(times, 0.3 + 0.025 * noise) == find_blinks([], []) == []


def test_a_blink_with_a_flat_bottom_counts_once():
    assert len(find_blinks(np.arange(9) / 30, [0.3, 0.3, 0.3, 0.1, 0.11, 0.1, 0.3, 0.3, 0.3])) == 1


@pytest.mark.parametrize("arguments", [([0, 1], [0.3]), ([0], [[1, 2, 3]]), (0, 0), (["a"], [1])])
def test_arrays_that_do_not_fit_are_refused(arguments):
    with pytest.raises(LineamentError):
        find_blinks(*arguments)


def test_the_summary_counts_only_the_time_in_which_a_thing_could_be_seen():
    times = np.r_[0:500, 750:1250] / 25  # 40 s, with 10 s missing

    def during(start, end):
        return 1.0 * ((times >= start) & (times < end))

    eyes = 0.3 - 0.2 * dips(times, [*BLINKS, 45])
    signals = {"time": times, "score": np.ones(1000), "left_eye_ratio": eyes, "right_eye_ratio": eyes}
    signals |= {
        "yaw": 80 * during(40, 50),
        "pitch": 0 * times,
        "gaze_yaw": 25 * during(0, 20),
        "gaze_pitch": 0 * times,
    }
    signals |= dict.fromkeys(["mouthSmileLeft", "mouthSmileRight"], 0.9 * during(2, 6))
    signals["mouth_ratio"] = 0.2 * during(10, 18) * np.sin(4 * np.pi * times) ** 2 + 0.6 * dips(
        times, [35], 3
    )
    expected = {"track_id": 7, "frames": 1000, "start": 0, "end": 49.96, "seconds_seen": 40}
    expected |= {"blinks": 5, "blinks_per_minute": 10, "blink_seconds": 0.16}
    expected |= {
        "share_smiling": 0.1,
        "share_talking": 0.2,
        "share_turned_away": 0.25,
        "share_looking_away": 0.5,
    }
    assert Person(7, signals).summary == pytest.approx(expected, abs=0.01)


def test_an_object_without_eyes_has_only_its_times():
    thing = Person(1, {"time": np.array([3.0]), "score": np.ones(1)})
    assert thing.summary == {"track_id": 1, "frames": 1, "start": 3, "end": 3, "seconds_seen": 0}
    with pytest.raises(LineamentError, match="mesh"):
        _ = thing.blinks


def test_the_blinks_of_a_real_clip_are_found(data_folder):
    """The times are model-labelled, from a look at the frames."""
    [person] = find_people(data_folder / "video/webcam.mp4", Tracker(max_faces=1))
    assert [blink.start for blink in person.blinks] == pytest.approx(
        [1.2, 5.2, 7.5, 10.1, 16.6, 18.7], abs=0.2
    )
