"""Shots as a table, as JSON lines and as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.table import Table

from fightcam.shots.ranking import Shot, Span, ranked

Row = dict[str, Any]
CSV_COLUMNS = ("rank", "shot", "start_s", "end_s", "score", "violent", "violent_spans")


def rows(shots: Iterable[Shot]) -> list[Row]:
    """Highest score first."""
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
        for rank, shot in enumerate(ranked(shots), 1)
    ]


def clock(time_s: float) -> str:
    """Such as 1:02:03.45."""
    minutes, hundredths = divmod(round(time_s * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def clock_range(span: Span) -> str:
    return f"{clock(span.start_s)} to {clock(span.end_s)}"


def as_json_lines(listed: Sequence[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in listed)


def as_csv(listed: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, CSV_COLUMNS, lineterminator="\n")
    writer.writeheader()
    for row in listed:
        spans = " ".join(f"{start_s}-{end_s}" for start_s, end_s in row["violent_spans"])
        writer.writerow(row | {"violent": json.dumps(row["violent"]), "violent_spans": spans})
    return text.getvalue()


def as_table(listed: Sequence[Row]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("Rank", "Shot", "Start", "End", "Score"):
        table.add_column(heading, justify="right")
    table.add_column("Violent")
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
        )
    return table
