import re
from pathlib import Path

import pytest

from fightcam.config.loader import parse_config
from fightcam.config.reference import example_text, reference_text
from fightcam.config.schema import Config
from fightcam.detection.detector import load_fight_model

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("name", "make"), [("fightcam.yaml", example_text), ("configuration.md", reference_text)]
)
def test_the_generated_file_is_current(name, make):
    assert (DOCS / name).read_text() == make(), "run: python -m fightcam.config.reference docs"


def test_the_unedited_example_means_the_defaults():
    assert parse_config(example_text(), DOCS / "fightcam.yaml") == Config()


def test_the_example_is_valid_with_every_key_in_use(tmp_path):
    text = re.sub(r"(?m)^( *)#(?=\w)", r"\1", example_text())
    config = parse_config(text, tmp_path / "fightcam.yaml")
    assert list(config.cameras) == ["door", "yard"] and config.mqtt.host
    assert config.detection.threshold == pytest.approx(load_fight_model().threshold, abs=0.005)


def test_the_example_starts_with_the_ten_keys_that_most_need_and_names_all_others():
    head, _, _ = example_text().partition("Most owners need no more")
    assert len(re.findall(r"(?m)^ *#\w+:", head)) == 10 and "mqtt:\n  #host" in head
    for section, keys in Config().model_dump().items():
        assert all(key in example_text() for key in (section, *(keys if isinstance(keys, dict) else ())))
