"""lineament info"""

from typing import Annotated

import typer


def info(
    model: Annotated[str, typer.Argument(help="accurate, fast, mesh, or a model file.")] = "accurate",
) -> None:
    """Show what a model holds: its points, stages, training data and terms."""
    from lineament.model.loading import load
    from lineament.model.summary import summarise

    typer.echo(summarise(load(model)))
