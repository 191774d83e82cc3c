"""DeepLabCut's CollectedData CSV: header rows for scorer, individuals (if several), bodyparts and coords."""

from pathlib import Path

from lineament.core.errors import require
from lineament.datasets.builder import DatasetBuilder, Entry
from lineament.datasets.syntax.tables import Table, column_key

MARK = r'(?mi)^[" ]*(bodyparts|coords)[" ]*[,;\t|]'
PROJECT_MARK = r"(?m)^(multianimal)?bodyparts:"
_SCENE = "single"  # the individual that holds the points which belong to no animal


def read_project(config: Path, builder: DatasetBuilder) -> None:
    for file in sorted(config.parent.glob("labeled-data/*/CollectedData*.csv")):
        read(file, builder)


def read(file: Path, builder: DatasetBuilder) -> None:
    above = file.parent.resolve().parent
    if file == builder.source and above.name == "labeled-data":
        builder.folders.insert(0, above.parent)
    table = Table(
        file, lambda row: len(row) > 2 and column_key(row[0]) in ("individuals", "bodyparts"), "bodyparts"
    )
    rows = iter(table)
    header = {column_key(table.header[0]): table.header}
    for _, row in rows:
        header[column_key(row[0])] = row
        if "coords" in header or len(header) > 2:
            break
    require(
        {"bodyparts", "coords"} <= header.keys(),
        f"{table.origin}: a bodyparts or coords row is absent. Add it.",
    )
    axes = [axis.lower() for axis in header["coords"]]
    animals: dict[str, tuple[list[str], list[int]]] = {}
    for i, axis in enumerate(axes):
        if axis == "x":
            require(
                axes[i + 1 : i + 2] == ["y"], f"{table.origin}: column {i + 1} is an x without a y. Add it."
            )
            names, columns = animals.setdefault(
                header["individuals"][i] if "individuals" in header else "", ([], [])
            )
            names.append(header["bodyparts"][i])
            columns += [i, i + 1]
    if len(animals) > 1 and _SCENE in animals:
        del animals[_SCENE]
        builder.skip("the body parts that belong to no animal", table.origin)
    require(animals, f"{table.origin}: the coords row has no x and y. Add them.")
    builder.names = list(
        dict.fromkeys([*builder.names, *(name for names, _ in animals.values() for name in names)])
    )
    path_columns = axes.index("x")
    for origin, row in rows:
        image = "/".join(filter(None, row[:path_columns]))
        for animal, (names, columns) in animals.items():
            values = table.numbers([row[i] for i in columns], origin)
            if not animal or any(value == value for value in values):
                builder.add(
                    Entry(image, origin, values, labels={"individual": animal} if animal else {}, names=names)
                )
