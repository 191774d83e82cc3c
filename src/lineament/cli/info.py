"""lineament info"""

from typing import Annotated

import typer

from lineament.core.bundled import DEFAULT_MODEL, MODEL_HELP


def info(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)] = DEFAULT_MODEL,
) -> None:
    """Show what a model holds: its points, stages, training data and terms."""
    from lineament.model.loading import load
    from lineament.model.summary import summarise

    typer.echo(summarise(load(model)))
