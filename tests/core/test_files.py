import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from lineament import LineamentError
from lineament.core.files import claiming, mark_of, marking, replacing


def test_a_file_appears_whole_in_a_folder_that_is_made_for_it(tmp_path):
    target = tmp_path / "new" / "out.csv"
    with replacing(target) as scratch:
        scratch.write_text("rows")
        assert scratch.suffix == ".csv" and not target.exists()
    assert [(path, path.read_text()) for path in target.parent.iterdir()] == [(target, "rows")]


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), LineamentError)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, fault, seen):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(seen), replacing(target) as scratch:
        scratch.write_text("half")
        raise fault
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]


def test_a_folder_is_never_replaced(tmp_path):
    with pytest.raises(LineamentError, match="folder"), replacing(tmp_path):
        pass


def test_a_private_file_stays_private_even_while_it_is_written(tmp_path):
    (target := tmp_path / "out.csv").touch(0o600)
    with replacing(target) as scratch:
        scratch.write_text("new")
        assert scratch.stat().st_mode & 0o777 == 0o600
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_only_the_run_that_claimed_a_file_writes_it_under_any_name(tmp_path):
    def write(path):
        with replacing(path) as scratch:
            scratch.write_text("mine")

    target, link = tmp_path / f"{'a' * 250}.csv", tmp_path / "link.csv"
    link.symlink_to(target)
    with claiming(target), ThreadPoolExecutor(1) as other:
        assert "Another run" in str(other.submit(write, link).exception())
        write(link)
    assert (sorted(tmp_path.iterdir()), link.is_symlink(), link.read_text()) == ([target, link], True, "mine")


def test_work_is_replaced_only_on_request_and_an_input_never(tmp_path):
    target = tmp_path / "out.csv"
    with pytest.raises(LineamentError, match="--overwrite"), replacing(target, overwrite=False) as scratch:
        scratch.write_text("ours")
        target.write_text("written meanwhile")
    os.link(target, source := tmp_path / "in.csv")
    with (
        pytest.raises(LineamentError, match="is an input"),
        claiming(target, overwrite=True, inputs=[source]),
    ):
        pass
    assert target.read_text() == "written meanwhile"


def test_a_claim_clears_up_after_a_killed_run_and_after_itself(tmp_path):
    with replacing(tmp_path / "a.mp4") as scratch:
        scratch.touch()
        litter = list(tmp_path.iterdir())
    for file in litter:
        file.touch()
    with claiming(tmp_path / "a.mp4"), claiming(tmp_path / "new/deeper/b.mp4"):
        pass
    assert list(tmp_path.iterdir()) == [tmp_path / "a.mp4"]


@pytest.mark.parametrize("text", ["", "rows so far"])
def test_sigterm_unwinds_like_ctrl_c_and_what_was_written_is_marked(tmp_path, text):
    target = tmp_path / "out.csv"
    with pytest.raises(SystemExit, match="143"), claiming(target), marking(target):
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            signal.raise_signal(signal.SIGTERM)
            if text:
                target.write_text(text)
            raise
    assert sorted(tmp_path.iterdir()) == [target, mark_of(target)] * bool(text)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
