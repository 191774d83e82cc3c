"""lineament evaluate"""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from lineament.core.bundled import DEFAULT_MODEL
from lineament.core.errors import require
from lineament.core.files import locking
lazy from lineament.evaluation import measuring as evaluation
lazy from lineament.evaluation.page import check_page


def evaluate(
    data: Annotated[Path, typer.Argument(help="An annotation file or folder, in any supported format.")],
    model: Annotated[
        str | None, typer.Option(help="accurate (the default), fast, mesh, or a model file.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page with curves and the worst cases drawn.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON, in fractions.")] = False,
    normaliser: Annotated[
        str | None,
        typer.Option(
            help="What errors are divided by: outer_eyes (the default for faces), eye_centres, box, "
            "or length (the default for other shapes)."
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The error above which an object fails, as a fraction such as 0.08.")
    ] = None,
    detect: Annotated[
        bool, typer.Option("--detect", help="Look for the objects even where the data has boxes.")
    ] = False,
    folds: Annotated[
        int | None, typer.Option(help="Cross-validate: train this many models, each tested on unseen images.")
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(help="The recipe that --folds trains: accurate (the default), another, or a file."),
    ] = None,
    skip_absent: Annotated[
        bool, typer.Option("--skip-absent", help="Leave out entries whose image is absent.")
    ] = False,
) -> None:
    """Measure a model against labelled data, or cross-validate a recipe on it."""
    require(folds is None or model is None, "--folds trains its own models. Leave out --model or --folds.")
    require(recipe is None or folds is not None, "--recipe is for cross-validation. Add --folds 5.")

    if report:
        check_page(report)
    options: dict[str, Any] = {"normaliser": normaliser, "threshold": threshold, "detect": detect}
    options |= {"skip_absent": skip_absent, "progress": True}
    with locking(report) if report else nullcontext():
        if folds is None:
            result = evaluation.evaluate(model or DEFAULT_MODEL, data, **options)
        else:
            result = evaluation.cross_validate(data, folds, recipe=recipe or "accurate", **options)
        # The figures come first, so that a page that cannot be written does not cost them.
        typer.echo(json.dumps(result.as_dict(), indent=2) if as_json else str(result))
        if report:
            result.save_html(report)
            typer.echo(f"Wrote {report}", err=True)
