import pytest

from paralab.ruler.settings import RulerSettings
from paralab.training.recipe import parse_request


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ("general", 4000)),
        (["--beta.checked", "0"], ("general", 0)),
        (["--beta.separator", "true"], (None, 0)),
    ],
)
def test_one_flag_gives_the_papers_way_beside_the_default_recipe(flags, expected):
    settings = parse_request("ruler", RulerSettings, ["--data", "pairs.tsv", *flags]).settings
    assert (settings.beta.pretrained, settings.beta.checked) == expected
