import pytest
from msgspec.structs import replace

from lineament import LineamentError
from lineament.training.recipe import BUNDLED, read_recipe

CROP = '[[stages]]\nkind = "crop"\n'
HISTOGRAM = CROP + '[[stages]]\nkind = "histogram"\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "mine.toml").write_bytes(text.encode())
        return read_recipe(tmp_path / "mine.toml")[0]

    return read


@pytest.mark.parametrize("name", BUNDLED)
def test_a_copy_of_a_bundled_recipe_is_that_recipe_even_from_windows(read, name):
    assert read("\ufeff" + BUNDLED[name].read_text("utf-8").replace("\n", "\r\n")) == read_recipe(name)[0]


def test_a_base_supplies_what_is_not_set(read):
    base, own = read_recipe("esr")[0], read('base = "esr"\nheld_out = 0.2\n[samples]\nroll = 3')
    assert own == replace(base, held_out=0.2, samples=replace(base.samples, roll=3))


def test_times_repeats_a_stage_and_own_stages_replace_the_base_s(read):
    stages = read(f'base = "fast"\n{HISTOGRAM}times = 2\nhidden = [16, 32]').stages
    assert [stage.kind for stage in stages] == ["crop", "histogram", "histogram"]
    assert stages[2].hidden == (16, 32)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "stages"),
        ("held_out = \n", "line 1"),
        ('base = "best"', "'best'.*accurate"),
        ("stages = [1]", "Stage 1"),
        ('[stages]\nkind = "crop"', r"\[\[stages\]\]"),
        ('[[stages]]\nkind = "histogram"', "first stage must be a crop"),
        (CROP + '[[stages]]\nkind = "forest"', "Stage 2.*forest.*histogram"),
        (CROP + "sise = 40", "Stage 1.*'sise'.*size"),
        (CROP + "size = 4", "size is 4; give a number from 8 to 512"),
        (CROP + "size = nan", "size is nan"),
        (CROP + 'size = "40"', "size is '40'"),
        (CROP + "size = true", "size is True"),
        (CROP + "times = 0", "times is 0"),
        (HISTOGRAM + "sites = 2.5", r"sites is 2\.5"),
        (HISTOGRAM + "hidden = 32", "hidden is 32; give a list"),
        (HISTOGRAM + "hidden = [40]", "multiples of 16"),
        ("epochs = 3\n" + CROP, "'epochs'"),
        ("samples = 3\n" + CROP, "table"),
        (CROP + "[samples]\nzoom = []", "zoom"),
        (CROP + "[samples]\nzoom = [1, 9]", r"samples\.zoom is 9; give a number from 0\.2 to 5"),
        (CROP + "[samples]\nalter = 1", "alter is 1; give true or false"),
        (CROP + "[confidence]\nsite = 1", "'site'; use sites"),
        (CROP + '[detector]\nkind = "yolo"', "'yolo'.*whole"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, text, message):
    with pytest.raises(LineamentError, match=rf"mine\.toml.*{message}"):
        read(text)


@pytest.mark.parametrize("name", ["quick", "absent.toml", "."])
def test_an_unknown_recipe_lists_the_bundled_ones(name):
    with pytest.raises(LineamentError, match=r"accurate.*fast"):
        read_recipe(name)
