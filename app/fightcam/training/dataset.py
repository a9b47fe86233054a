"""Labelled clips, from a clips.csv or from fight/ and normal/ folders."""

import atexit
import csv
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fightcam.detection.detector import LABELS
from fightcam.errors import DataError
from fightcam.overwriting import camera_of
from fightcam.sources.folders import find_videos


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    is_fight: bool
    set: str
    scene: str
    """Clips of one scene never sit on both sides of a split, even if they are in different sets."""

    weight: float = 1.0
    """How much it counts in fitting."""


def load_clips(source: Path, sets: Collection[str] = ()) -> list[Clip]:
    """Lists the clips of a CSV file, a folder with clips.csv, a folder with fight/ and normal/, or a ZIP."""
    if not source.exists():
        raise DataError(f"{source}: no such file or folder")
    if source.suffix.lower() == ".zip" and source.is_file():
        source = _unpacked(source)
    table = source / "clips.csv" if source.is_dir() else source
    clips = _from_table(table) if table.is_file() else _from_folders(source)
    if not clips:
        raise DataError(
            f"{source}: no clips; give a clips.csv, or a folder with videos in fight/ and normal/"
        )
    present = {clip.set for clip in clips}
    if missing := set(sets) - present:
        raise DataError(f"{source}: no set named {min(missing)}; it has {', '.join(sorted(present))}")
    return [clip for clip in clips if not sets or clip.set in sets]


def _unpacked(archive: Path) -> Path:
    """Unpacks a ZIP file into a folder that lasts as long as the process."""
    folder = Path(tempfile.mkdtemp(), archive.stem)
    atexit.register(shutil.rmtree, folder.parent)
    try:
        with zipfile.ZipFile(archive) as files:
            if sum(entry.file_size for entry in files.infolist()) > shutil.disk_usage(folder.parent).free / 2:
                raise DataError(
                    f"{archive}: too large to unpack in {folder.parent.parent}; unpack it elsewhere"
                )
            folder.mkdir()
            files.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"{archive}: not a whole ZIP file ({error}); download it again") from error
    return folder


def _from_folders(root: Path) -> list[Clip]:
    """Clips in fight/ and normal/. A scene is a subfolder, an export's camera, or else a single clip."""
    clips = []
    for folder in sorted(root.iterdir()):
        if (label := folder.name.lower()) in LABELS:
            for path in find_videos(folder):
                scene, *below = path.relative_to(folder).parts
                scene = scene if below else camera_of(path) or f"{label}/{scene}"
                clips.append(Clip(path, label == "fight", root.resolve().name, scene))
    return clips


def _from_table(table: Path) -> list[Clip]:
    clips: dict[Path, Clip] = {}
    spellings: dict[tuple[str, str], str] = {}
    for line, row in read_rows(table, required=("file", "label")):
        where = f"{table}, line {line}"
        label = row["label"].lower()
        if label not in LABELS:
            raise DataError(f"{where}: label is {row['label']!r}; write fight or normal")
        path = table.parent / row["file"].replace("\\", "/")
        if not path.is_file():
            raise DataError(f"{where}: no file named {row['file']!r}")
        if path in clips:
            raise DataError(f"{where}: {row['file']!r} is listed twice")
        for column in ("scene", "set"):
            if row.get(column) == "":
                raise DataError(f"{where}: {column} is empty; fill it in, or remove the column")
            if (name := row.get(column)) and name != (
                first := spellings.setdefault((column, name.casefold()), name)
            ):
                raise DataError(f"{where}: {column} {name!r} is spelt {first!r} above; use one spelling")
        clips[path] = Clip(path, label == "fight", row.get("set", table.stem), row.get("scene", row["file"]))
    return list(clips.values())


def read_rows(table: Path, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and rows of a CSV file as spreadsheets save it, keyed by lower-case column name."""
    try:
        lines = table.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        start, delimiter, names = _find_header(table, lines, required)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            line = start + reader.line_num
            if any(cells[len(names) :]):
                raise DataError(f"{table}, line {line}: more cells than the header has columns")
            if any(cells):
                yield line, dict(zip(names, cells + [""] * len(names), strict=False))
    except UnicodeDecodeError as error:
        raise DataError(f"{table}: not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise DataError(f"{table}: not a readable CSV file ({error})") from error


def _find_header(table: Path, lines: list[str], required: Collection[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and column names. Title rows may stand above it."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if set(required) <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise DataError(f"{table}, line {number}: two columns are named {twice[0]}")
                return number, delimiter, names
    raise DataError(f"{table}: no header row with the columns {', '.join(required)}")
