import errno

import pytest

from lineament import LineamentError
from lineament.core.files import replacing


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
