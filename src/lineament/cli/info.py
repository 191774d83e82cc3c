"""lineament info"""

from typing import Annotated

import typer

from lineament.core.bundled import DEFAULT_MODEL, MODEL_HELP
lazy from lineament.model.loading import load
lazy from lineament.model.summary import summarise


def info(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = DEFAULT_MODEL,
) -> None:
    """Show what a model holds: its points, stages, training data and terms."""
    typer.echo(summarise(load(model)))
