"""Mistakes in the YAML file, worded for its owner. No message repeats a value, as it may be a secret."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic_core import ErrorDetails

from fightcam.errors import FightcamError

Location = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

MAX_SHOWN = 20
_MAX_KEY = 120

_WORDING = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "dict_type": "must be names with a value each, indented below it",
    "float_parsing": "must be a number alone, with a point for decimals, such as 0.5",
    "float_type": "must be a number",
    "int_parsing": "must be a whole number",
    "int_type": "must be a whole number",
    "missing": "is missing",
    "model_type": "must hold keys, each on an indented line of its own, with a space after its colon",
    "path_type": "must be a path",
    "string_pattern_mismatch": "holds a character that is not allowed here",
    "string_too_long": "must be at most {max_length} characters long",
    "string_too_short": "must not be empty",
    "string_type": "must be text; put it in 'single quotes'",
    "too_long": "takes at most {max_length} entries",
    "too_short": "needs {min_length} or more entries",
    "tuple_type": "must be a list, in [square brackets]",
    "value_error": "{error}",
}


class Mistake(NamedTuple):
    line: int
    """Counted from 1, or 0 when the whole file is at fault."""

    key: str
    """Such as mqtt.port. It is empty where no key can be named."""

    problem: str


class ConfigError(FightcamError):
    """The YAML file cannot be used. The message has one line for each of the first mistakes."""

    def __init__(self, path: Path, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = sorted(set(mistakes))
        lines = []
        for line, key, problem in self.mistakes[:MAX_SHOWN]:
            place = f"{path}, line {line}" if line else str(path)
            lines.append(": ".join(filter(None, (place, key[:_MAX_KEY], problem))))
        if len(self.mistakes) > MAX_SHOWN:
            lines.append(f"{path}: has more mistakes than these")
        super().__init__("\n".join(lines))


def key_name(location: Location) -> str:
    """A location as text, such as arming.schedule[0].start."""
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(letter if letter.isprintable() else "?" for letter in name.removeprefix("."))


def explain(error: ErrorDetails) -> str:
    if error["input"] is None and error["type"] != "value_error":
        return "has no value; give it one, or put a # before the line"
    if error["type"] in _WORDING:
        return _WORDING[error["type"]].format_map(error.get("ctx", {}))
    return re.sub(r"^Input should", "must", error["msg"])
