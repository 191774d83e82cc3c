"""Whatever a file holds, the outcome is a data set or a one-line LineamentError."""

import os
import random
import re

import pytest

from lineament import LineamentError
from lineament.datasets import builder
from lineament.datasets.check import check_dataset
from lineament.datasets.io import read_dataset, write_dataset

JUNK = [
    *[
        "",
        "0",
        "-1",
        "2",
        "1e999",
        "nan",
        "NaN",
        "9" * 5000,
        "²",
        "null",
        "true",
        "[]",
        "{}",
        "[[]]",
        '""',
        "[1]",
    ],
    *['"x"', "\n", "\0", "\\u0000", "\\ud800", "\\n", "&#10;", "<", "&", ",", ";", "=", '"', "..", "/", "*a"],
    *["NA", "0 0", "LM3", "z", ":", "'", "http://[", "1e-320", "-0", "1e7"],
]


@pytest.mark.filterwarnings("error")
def test_fuzzed_files_give_a_result_or_an_error(sample, tmp_path, fill):
    """For a longer search, set LINEAMENT_FUZZ to a number of rounds."""
    rounds = int(os.environ.get("LINEAMENT_FUZZ", 150))
    rng = random.Random(rounds)
    fill(tmp_path / "in", sample)
    outcomes = set()
    for _ in range(rounds):
        name = rng.choice(list(sample))
        tokens = re.findall(
            r'\[[^][]*\]|"[^"]*"|[\w.]+|.|\n' if rng.random() < 0.5 else r"[\w.]+|.|\n", sample[name]
        )
        for _ in range(rng.randint(1, 2)):
            words = [i for i, token in enumerate(tokens) if len(token) > 1 or rng.random() < 0.3]
            tokens[rng.choice(words)] = rng.choice(JUNK if rng.random() < 0.7 else tokens)
        (tmp_path / "in" / name).write_text("".join(tokens[: rng.randrange(10 * len(tokens))]), "utf-8")
        try:
            data = read_dataset(tmp_path / "in")
            write_dataset(data, tmp_path / rng.choice(["o.csv", "o.json", "o.xml", "o.tps"]), overwrite=True)
            outcomes.add(type(check_dataset(data)))
        except LineamentError as error:
            assert "\n" not in str(error)
            outcomes.add(LineamentError)
        (tmp_path / "in" / name).write_text(sample[name], "utf-8")
    assert len(outcomes) == 2


@pytest.mark.parametrize("root", ["dataset", "annotations"])
@pytest.mark.parametrize("entity", ['"aaaaaaaa"', 'SYSTEM "a.png"'])
def test_xml_entities_do_not_expand(read, root, entity):
    with pytest.raises(LineamentError, match=r"x\.xml:1: XML entities"):
        read({"x.xml": f"<!DOCTYPE {root} [<!ENTITY e {entity}>]><{root}><image file='&e;'/></{root}>"})


ALIASES = "a0: &a0 {k: v}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.json", '{"annotations": ' + "[" * 10**5),
        ("x.xml", "<dataset><image>" + "<a>" * 10**5),
        ("x.yaml", "kpt_shape:\n" + "- " * 10**4),
        ("x.yaml", ALIASES + "kpt_shape: [1, 2]\nnames: [*a60]"),
        ("x.yaml", "kpt_shape: [1000000000, 3]"),
        ("x.tps", "LM=1000000000000\n1 2\nIMAGE=a.png"),
        ("x.tps", "LM=2001\n" + "1 2\n" * 2001 + "IMAGE=a.png"),
        ("x.csv", "image" + "".join(f",x{i},y{i}" for i in range(20_000)) + "\na.png" + ",1,2" * 20_000),
        ("x.txt", "\n" * 10**5 + " " * 10**5),
        ("x.csv", "x" * 10**5 + "," * 10**5),
        ("x.csv", "image,x,y\n" + "'" * 10**5 + ",1," + "1" * 10**5),
    ],
    ids=lambda value: value[:12],
)
def test_small_files_that_ask_for_much_are_refused(read, name, text):
    with pytest.raises(LineamentError):
        read({name: text}, name)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "x.json").open("wb") as file:
        file.truncate(10**9 + 1)
    with pytest.raises(LineamentError, match="over 1000 MB"):
        read_dataset(tmp_path / "x.json")


@pytest.mark.parametrize("limit", ["MAX_OBJECTS", "MAX_TOTAL_POINTS"])
def test_objects_and_points_are_limited(read, sample, monkeypatch, limit):
    monkeypatch.setattr(builder, limit, 1)
    with pytest.raises(LineamentError, match="has over 1 "):
        read(sample)
