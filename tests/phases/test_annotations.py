import gzip

import pytest

from fightcam.errors import DataError
from fightcam.phases import caviar
from fightcam.phases.caviar import read_caviar
from fightcam.phases.intervals import FIGHT, NORMAL, PHASES, PRE_FIGHT, PhaseInterval, find_intervals
from fightcam.phases.track_table import track_people
from fightcam.training.phases.examples import UNKNOWN, label_rows, load_examples
from fightcam.training.phases.table import read_phase_table
from support import walkers


@pytest.mark.parametrize("ending", ["split up", "leaving victim"])
def test_caviar_phases_follow_the_groups_situation(tmp_path, caviar_xml, ending):
    text = caviar_xml("Fight", walkers.brawl, 175, [(50, "joining"), (75, "fighting"), (125, ending)])
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(text.encode()))
    file = read_caviar(tmp_path / "a.xml.gz")
    track_table = file.track_table()
    intervals = find_intervals(track_table, label_rows(track_table, file.intervals))
    expected = [(track, *span) for track in (4, 5) for span in zip(PHASES, (0, 2, 3, 5), strict=True)]
    assert [(s.track, PHASES[s.phase], round(s.start_s, 1)) for s in intervals] == expected
    assert file.intervals[0].box == pytest.approx((4 / 384, 98 / 288, 40 / 384, 110 / 288))


def test_a_friendly_meeting_is_normal(tmp_path, caviar_xml):
    (tmp_path / "a.xml").write_text(caviar_xml("Meet", walkers.passing, 20, [(5, "joining")], "meeting"))
    assert {interval.phase for interval in read_caviar(tmp_path / "a.xml").intervals} == {NORMAL}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</dataset>", "", "not readable XML"),
        ("UTF-8", "no-such", "not readable XML"),
        ("frame", "picture", "no CAVIAR tracks"),
        ('h="110"', 'h="nan"', "frame '0'.*outside"),
        ('h="110"', "", "frame '0'"),
        ("<box", "<other", "needs a box"),
        ('number="1"', 'number="99999999999"', "frame numbers"),
    ],
)
def test_bad_xml_is_refused(tmp_path, caviar_xml, old, new, message):
    (tmp_path / "a.xml").write_text(caviar_xml("A", walkers.passing, 3).replace(old, new))
    with pytest.raises(DataError, match=message):
        read_caviar(tmp_path / "a.xml")


def test_xml_is_limited_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(caviar, "MAX_BYTES", 1000)
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(b" " * 2000))
    with pytest.raises(DataError, match="over the limit"):
        read_caviar(tmp_path / "a.xml.gz")


def test_real_caviar_has_four_fights_with_every_phase(data_dir):
    fights = load_examples(data_dir / "caviar" / "fight")
    assert len({example.clip.scene for example in fights}) == 4
    assert all(set(example.plain.phases) == {0, 1, 2, 3} for example in fights)


def table(tmp_path, text):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "phases.csv").write_bytes(text.encode())
    return read_phase_table(tmp_path / "phases.csv", tmp_path)[tmp_path / "a.mp4"].intervals


def test_a_table_from_a_european_spreadsheet(tmp_path):
    text = "\ufeffFile;Phase;Start_s;End_s\r\na.mp4;Pre-fight;0,5;2\r\n;;;\r\na.mp4;FIGHT;2;3,25\r\n"
    assert table(tmp_path, text) == [
        PhaseInterval(None, PRE_FIGHT, 0.5, 2),
        PhaseInterval(None, FIGHT, 2, 3.25),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "no rows"),
        ("b.mp4,fight,0,1", "line 2: no file named 'b.mp4'"),
        ("a.mp4,brawl,0,1", "line 2: phase is 'brawl'"),
        ("a.mp4,fight,0:10,20", "start_s is '0:10'"),
        ("a.mp4,fight,0,nan", "end_s is 'nan'"),
        ('a.mp4,fight,0,"1,200"', "thousands or decimals"),
        ("a.mp4,fight,2,1", "later than"),
        ("a.mp4,fight,0,2\na.mp4,post_fight,1,3", "line 3: overlaps line 2"),
        ("a.mp4,fight,0,2,1\na.mp4,post_fight,2,3", "line 3: give track"),
        ("a.mp4,fight,0,2,1.5", "whole number"),
        ("a.mp4,fight,0,2,1,10,10,50,90", "fractions of the picture"),
    ],
)
def test_a_bad_table_is_refused_by_line(tmp_path, rows, message):
    with pytest.raises(DataError, match=message):
        table(tmp_path, "file,phase,start_s,end_s,track,x,y,width,height\n" + rows)


def test_a_stretch_without_a_track_leaves_a_bystander_out():
    def script(t):
        return [*walkers.brawl(t + 2), (20 + 25 * min(t, 0.9), walkers.DARK, 0)]

    track_table = track_people(walkers.frames(script, 2.5))
    phases = label_rows(track_table, [PhaseInterval(None, FIGHT, 1.2, 9)])
    during, bystander = track_table.times_s > 1.15, track_table.boxes[:, 0] < 0.15
    assert set(phases[~during]) == {NORMAL}
    assert set(phases[during & bystander]) == {UNKNOWN}
    assert set(phases[during & ~bystander]) == {FIGHT}


@pytest.mark.parametrize(("row", "message"), [("fight,0,1,99", "no track 99"), ("fight,70,80,", "after the")])
def test_labels_that_do_not_fit_the_video_are_refused(drawn, examples, tmp_path, row, message):
    (tmp_path / "p.csv").write_text(f"file,phase,start_s,end_s,track\n{drawn.parent / 'brawl0.mp4'},{row}")
    with pytest.raises(DataError, match=message):
        load_examples(tmp_path / "p.csv")
