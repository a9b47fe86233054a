import re
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fightcam.config.edit import Edit, EditConflictError, EditError, save_tuning
from fightcam.config.loader import ConfigError, load_config
from fightcam.config.tuning import Tuning
from fightcam.detection.zones import WatchedArea

LEFT = [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0]]
RIGHT = [[0.5, 0.0], [1.0, 0.0], [1.0, 1.0]]
WIDE = [[0.0, 0.0], [0.5, 1.0], [0.0, 1.0]]

COMMENTED = f"""\
# Front door
name: door
detection:   # tuned in May
  threshold: 0.80   # quiet enough
  zones:
    # where people queue
    queue: {WIDE}  # left
    "bar #2":
      - [0.5, 0]   # top
      - [1, 1]
      - [0, 1]
  ignore:
    - {LEFT}   # the television
    - {RIGHT}  # the fan
  # release_s: 3
web:
  password: 0123   # keep
  # port: 8080
"""
FILES = [
    COMMENTED,
    (Path(__file__).parents[2] / "docs/fightcam.yaml").read_text(),
    "detection:\n  zones:\n  # later\n  threshold:\n# the end\nprivacy:\n  masks:\n",
    "",
    "# nothing set yet",
    "---\n# nothing\n",
    "name: a\n...\n",
    "detection:  # later\n  # threshold: 0.8\nprivacy: ~\nweb:\n  password: 1e3",
    "detection:\n    zones: {}  # none\n    ignore: []\n    threshold:\n    release_s: 4\n",
    f"privacy:\n  masks:\n  - {LEFT}  # one\n  -  # two\n    - [0, 0]\n    - [1, 0]  # three\n    - [1, 1]\n",
    f"detection: {{threshold: 0.7, zones: {{a: {LEFT}, b: {RIGHT}}}, release_s: 4}}  # inline\n",
    f"detection:\n  ignore: [  # one\n    {LEFT},  # two\n    {RIGHT}\n  ]  # three\n",
    f'{{"name": "a",\n "privacy": {{"masks": [{LEFT},  # one\n    {RIGHT}]}}}}\n',
    "  name: a\n  privacy: {}\n",
]


def save(path, base=None, renames=(), replaces=None, **changes):
    base = base or Tuning.of(load_config(path))
    edit = Edit(
        base=base.model_dump(), values=base.model_dump() | changes, renames=dict(renames), replaces=replaces
    )
    return save_tuning(path, edit)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "fightcam.yaml"
    path.write_text(COMMENTED)
    return path


def test_only_the_changed_value_is_touched(path):
    save(path, threshold=0.65)
    assert path.read_text() == COMMENTED.replace("0.80", "0.65")


def test_a_moved_mask_keeps_its_comment_beside_it(path):
    moved = [[0.1, 0.0], [0.5, 0.0], [0.5, 1.0]]
    save(path, ignore=[moved, RIGHT])
    assert path.read_text() == COMMENTED.replace(f"- {LEFT}", f"- {moved}")


def test_a_new_section_goes_below_the_last_ones_comments(path):
    save(path, masks=[LEFT])
    assert path.read_text() == f"{COMMENTED}privacy:\n  masks:\n    - {LEFT}\n"


def test_bom_line_ends_permissions_and_links_survive(path):
    windows = COMMENTED.replace("\n", "\r\n").encode("utf-8-sig")
    path.write_bytes(windows)
    path.chmod(0o640)
    link = path.with_name("link.yaml")
    link.symlink_to(path)
    save(link, threshold=0.65)
    assert path.read_bytes() == windows.replace(b"0.80", b"0.65")
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threshold": 1.5}, "threshold"),
        ({"threshold": float("nan")}, "threshold"),
        ({"threshold": 1}, "no alert would ever be raised"),
        ({"threshold": True}, "threshold"),
        ({"masks": [[[0, 0], [1, 1]]]}, "masks"),
        ({"ignore": [[[0, 0], [0.5, 0.5], [1, 1]]]}, "one line"),
        ({"zones": {"": LEFT}}, "zones"),
        ({"zones": {str(number): LEFT for number in range(17)}}, "zones"),
        ({"password": "mine"}, "password"),
    ],
)
def test_bad_values_are_refused_and_change_nothing(path, changes, message):
    with pytest.raises(EditError, match=message):
        save(path, **changes)
    assert path.read_text() == COMMENTED


def test_changes_to_different_settings_are_merged(path):
    loaded = Tuning.of(load_config(path))
    by_hand = COMMENTED.replace("0.80", "0.9").replace("queue: ", "line: ").replace(f"- {LEFT}", "")
    path.write_text(by_hand)
    corner = [[0.0, 0.0], [0.1, 0.0], [0.1, 0.1]]
    saved = save(
        path, loaded, masks=[LEFT], ignore=[*loaded.ignore, corner], zones=loaded.zones | {"a": WIDE}
    )
    assert saved == Tuning.of(load_config(path))
    assert (saved.threshold, set(saved.zones), len(saved.masks)) == (0.9, {"line", "bar #2", "a"}, 1)
    assert saved.model_dump(mode="json")["ignore"] == [RIGHT, corner]


def test_a_change_to_the_same_setting_is_reported_and_can_be_insisted_on(path):
    loaded = Tuning.of(load_config(path))
    path.write_text(COMMENTED.replace("0.80", "0.9"))
    with pytest.raises(EditConflictError, match="the threshold") as clash:
        save(path, loaded, threshold=0.5, masks=[LEFT])
    seen = clash.value.theirs.model_dump(mode="json")
    assert save(path, loaded, replaces=seen, threshold=0.5, masks=[LEFT]).threshold == 0.5
    path.write_text("nmae: door")
    with pytest.raises(ConfigError, match="nmae"):
        save(path, loaded)


@pytest.mark.parametrize("renames", [{"queue": "line"}, {"queue": "bar #2", "bar #2": "queue"}])
def test_a_renamed_zone_keeps_its_place_and_comments(path, renames):
    zones = {renames.get(name, name): one for name, one in load_config(path).detection.zones.items()}
    save(path, renames=renames, zones=zones)
    names = {"queue:": "line:"} if len(renames) == 1 else {"queue:": '"bar #2":', '"bar #2":': "queue:"}
    assert path.read_text() == re.sub("|".join(names), lambda found: names[found[0]], COMMENTED)


@pytest.mark.parametrize("key", ["ignore", "masks"])
def test_a_value_shared_through_an_anchor_is_not_edited(path, key):
    text = f"detection:\n  ignore: &tv\n    - {LEFT}\nprivacy:\n  masks: *tv\n"
    path.write_text(text)
    with pytest.raises(EditError, match="anchors"):
        save(path, **{key: [RIGHT]})
    assert path.read_text() == text


polygons = st.sampled_from([LEFT, RIGHT, [[1e-05, 0.25], [1, 0], [0.75, 0.75], [0, 1]]])
names = st.sampled_from(
    ["queue", "bar #2", "a", "b", "null", "1", "<<", "a\nweb:", "\u200c\x85", "é: 🍺", '"\\']
) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)
changes = st.fixed_dictionaries(
    {},
    optional={
        "threshold": st.none() | st.floats(0.01, 0.999),
        "zones": st.dictionaries(names, polygons, max_size=3),
        "ignore": st.lists(polygons, max_size=3),
        "masks": st.lists(polygons, max_size=3),
    },
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.sampled_from(FILES), st.lists(changes, min_size=1, max_size=2))
def test_any_edit_reads_back_and_keeps_every_comment(tmp_path_factory, text, edits):
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    path.write_text(text)
    wanted = load_config(path)
    for edit in edits:
        wanted = Tuning.model_validate(Tuning.of(wanted).model_dump() | edit).applied_to(wanted)
        assume(not WatchedArea(wanted.detection.zones, wanted.detection.ignore).blind_zones())
        save(path, **edit)
        assert load_config(path) == wanted
    for comment in re.findall(r"# .*", text):
        assert comment in path.read_text()


@pytest.mark.parametrize("mine", [[], [[[0.1, 0], [0.4, 0], [0.4, 1]]]])
@pytest.mark.parametrize("theirs", [[], [[[0, 0], [0.3, 0], [0.3, 1]]]])
def test_a_shape_that_both_have_changed_clashes_and_ends_up_once(path, mine, theirs):
    path.write_text(f"privacy:\n  masks: {[LEFT]}\n")
    loaded = Tuning.of(load_config(path))
    path.write_text(f"privacy:\n  masks: {[*theirs, RIGHT] if theirs else []}\n")
    replaces = None
    if mine or theirs:
        with pytest.raises(EditConflictError, match="a privacy mask") as clash:
            save(path, loaded, masks=mine)
        replaces = clash.value.theirs.model_dump(mode="json")
    saved = save(path, loaded, replaces=replaces, masks=mine).model_dump(mode="json")["masks"]
    assert saved == [RIGHT] * bool(theirs) + mine
