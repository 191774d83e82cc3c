import pytest
import typer
from typer.testing import CliRunner

from lineament import LineamentError
from lineament.cli.convert import convert
from lineament.datasets.io import read_dataset


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").touch()
    (tmp_path / "in.csv").write_text("image,tip_x,tip_y\na.png,1.25,2\ngone.png,3,4\n")
    app = typer.Typer()
    app.command()(convert)
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False)


def test_the_result_goes_to_standard_output_and_losses_to_standard_error(run):
    result = run("in.csv out.xml")
    assert "Wrote 2 objects" in result.stdout
    assert "Rounded" in result.stderr
    assert "absent: gone.png" in result.stderr
    assert read_dataset("out.xml").points.tolist() == [[[1, 2]], [[3, 4]]]


def test_skipped_entries_are_named(run):
    assert "in.csv:3" in run("in.csv out --to pts --skip-absent").stderr
    assert len(read_dataset("out")) == 1


def test_a_file_is_replaced_only_on_request_and_the_input_never(run):
    run("in.csv out.csv")
    with pytest.raises(LineamentError, match="exists"):
        run("in.csv out.csv --skip-absent")
    run("in.csv out.csv --skip-absent --overwrite")
    assert len(read_dataset("out.csv")) == 1
    with pytest.raises(LineamentError, match="is an input"):
        run("in.csv in.csv --overwrite")


def test_several_files_are_joined(run, tmp_path):
    (tmp_path / "fixed.csv").write_text("image,tip_x,tip_y\na.png,7,8\n")
    run("in.csv fixed.csv out.csv")
    assert read_dataset("out.csv").points.tolist() == [[[3, 4]], [[7, 8]]]
