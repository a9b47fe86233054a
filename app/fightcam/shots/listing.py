"""Shots as a table, as JSON lines and as CSV."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from fightcam.shots.ranking import Shot, Span
from fightcam.spreadsheets import as_cell

Row = dict[str, Any]


def rows(films: Mapping[str, Sequence[Shot]], with_files: bool) -> list[Row]:
    """One row for each shot of all films, highest score first."""
    shots = sorted(
        ((name, shot) for name, film in films.items() for shot in film), key=lambda one: -one[1].score
    )
    return [
        {
            "rank": rank,
            "shot": shot.number,
            "start_s": round(shot.start_s, 3),
            "end_s": round(shot.end_s, 3),
            "score": shot.score,
            "violent": shot.violent,
            "violent_spans": [[round(edge, 3) for edge in span] for span in shot.violent_spans],
        }
        | ({"file": name} if with_files else {})
        for rank, (name, shot) in enumerate(shots, 1)
    ]


def clock(time_s: float) -> str:
    """A time as text, such as 1:02:03.45."""
    minutes, hundredths = divmod(round(time_s * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def clock_range(span: Span) -> str:
    return f"{clock(span.start_s)} to {clock(span.end_s)}"


def as_json_lines(listed: Sequence[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in listed)


def as_csv(listed: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(listed[0]), lineterminator="\n")
    writer.writeheader()
    for row in listed:
        spans = " ".join(f"{start_s}-{end_s}" for start_s, end_s in row["violent_spans"])
        cells = row | {"violent": json.dumps(row["violent"]), "violent_spans": spans}
        writer.writerow({name: as_cell(value) for name, value in cells.items()})
    return text.getvalue()


def as_table(listed: Sequence[Row]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("Rank", "Shot", "Start", "End", "Score"):
        table.add_column(heading, justify="right")
    table.add_column("Violent")
    if named := "file" in listed[0]:
        table.add_column("File", overflow="fold")
    for row in listed:
        spans = row["violent_spans"]
        whole = spans == [[row["start_s"], row["end_s"]]]
        table.add_row(
            str(row["rank"]),
            str(row["shot"]),
            clock(row["start_s"]),
            clock(row["end_s"]),
            f"{row['score']:.2f}",
            "yes" if whole else "\n".join(clock_range(Span(*span)) for span in spans) or "no",
            *([Text(row["file"])] if named else []),
        )
    return table
