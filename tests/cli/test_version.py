from importlib.metadata import version

from typer.testing import CliRunner

from lineament.cli.main import app


def test_the_version_is_that_of_the_installed_package():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"lineament {version('lineament')}\n")
