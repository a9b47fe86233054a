import re
from pathlib import Path

import pytest

from fightcam.config.loader import parse_config
from fightcam.config.reference import example_text, reference_text
from fightcam.config.schema import Config

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("name", "make"), [("fightcam.yaml", example_text), ("configuration.md", reference_text)]
)
def test_the_generated_file_is_current(name, make):
    assert (DOCS / name).read_text() == make(), "run: python -m fightcam.config.reference docs"


def test_the_unedited_example_means_the_defaults():
    assert parse_config(example_text(), DOCS / "fightcam.yaml") == Config()


def test_the_example_is_valid_with_every_key_in_use(tmp_path):
    (tmp_path / "secret.txt").write_text("s3cret\n")
    text = re.sub(r"(?m)^( *)#(?=\w)", r"\1", example_text())
    text = text.replace("/etc/fightcam/", "").replace("tls: false", "tls: true")
    text = text.replace("  source: picamera", "  source: rtsp://camera/2").replace(
        "{source: picamera}", "{main_stream: null}"
    )
    config = parse_config(text, tmp_path / "fightcam.yaml")
    assert config.model_dump(exclude_unset=True, exclude={"cameras"}) == config.model_dump(
        exclude={"cameras"}
    )
    assert list(config.cameras) == ["door", "yard"]
