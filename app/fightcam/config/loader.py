"""Reads the YAML file.

YAML's own typing would turn the password 0123 into 123. So every scalar reaches the schema as the text
that was typed, and the key's type decides what it means.
"""

import difflib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from fightcam.config.conflicts import blind_settings, clashes, new_weak_passwords, unsafe_addresses
from fightcam.config.inheritance import DEVICE_WIDE
from fightcam.config.mistakes import MAX_SHOWN, ConfigError, Location, Mistake, explain, key_name
from fightcam.config.schema import Config

__all__ = [
    "MAX_BYTES",
    "ConfigError",
    "load_config",
    "parse_config",
    "read_config_text",
    "section_in",
]

MAX_BYTES = 256_000
_MAX_VALUES = 30_000  # Twice what the schema allows. Aliases could otherwise multiply without end.
_NULLS = ("", "~", "null", "Null", "NULL")
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d{0,17})(\.\d+)?", re.ASCII)
_USE_QUOTES = "put the value in 'single quotes'"


def load_config(path: Path, strict: bool = True) -> Config:
    return parse_config(read_config_text(path), path, strict)


def read_config_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        _check_size(len(content), path)
        return content.decode("utf-8-sig")
    except OSError as error:
        mistake = Mistake(0, "", f"cannot be read: {error.strerror}")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        mistake = Mistake(line, "", "is not UTF-8 text; save the file with the encoding UTF-8")
    raise ConfigError(path, [mistake])


def parse_config(text: str, path: Path, strict: bool = True, in_force: Config | None = None) -> Config:
    """Validates YAML text. `path` is not opened: it is named in messages, and anchors relative paths.

    Unless `strict`, settings that can see nothing and an unsafe address are let through, as files already in
    use may have them. So is an unsafe address that the settings `in_force` have. If they are given, a weak
    password must be among them too.
    """
    _check_size(len(text), path)
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    reader = _Reader(text, path)
    data = reader.read()
    try:
        config = Config.model_validate(data, context={"folder": path.absolute().parent})
    except ValidationError as error:
        reader.note_invalid(error)
    else:
        problems = set(clashes(config))
        if strict:
            problems |= {*blind_settings(config), *unsafe_addresses(config)} - {
                *unsafe_addresses(in_force or Config())
            }
            problems |= set(new_weak_passwords(config, in_force) if in_force else ())
        for location, problem in problems:
            reader.note(location, problem)
    if reader.mistakes:
        raise ConfigError(path, reader.mistakes)
    return config


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The section that a key of this type holds, alone or as a list."""
    kinds = (annotation, *(() if get_origin(annotation) is dict else get_args(annotation)))
    return next((kind for kind in kinds if isinstance(kind, type(BaseModel))), None)


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise ConfigError(path, [Mistake(0, "", f"is larger than the limit of {MAX_BYTES // 1000} kB")])


def _all_keys(section: type[BaseModel] = Config, above: Location = ()) -> Iterator[Location]:
    for name, field in section.model_fields.items():
        yield (*above, name)
        if inner := section_in(field.annotation):
            yield from _all_keys(inner, (*above, name))


class _Reader:
    """Turns the text into plain lists, dictionaries and strings, and remembers the line of each."""

    def __init__(self, text: str, path: Path) -> None:
        self.mistakes: list[Mistake] = []
        self._text = text
        self._path = path
        self._lines: dict[Location, int] = {}

    def read(self) -> Any:
        yaml = YAML(typ="base", pure=True)
        yaml.composer.warn_double_anchors = False  # The warning would print the line.
        try:
            root = yaml.compose(self._text)
            return None if root is None else self._value(root, (), Config, root.start_mark.line + 1)
        except MarkedYAMLError as error:
            mistakes = _syntax_mistakes(error, self._text.split("\n"))
        except ReaderError as error:
            line = self._text.count("\n", 0, error.position) + 1
            mistakes = [Mistake(line, "", "holds a control character; save the file as plain UTF-8 text")]
        except RecursionError:
            mistakes = [Mistake(0, "", "is nested too deeply")]
        except (AssertionError, ValueError, OverflowError):
            # How the parser refuses an unknown %YAML version, or an escape beyond Unicode.
            mistakes = [Mistake(0, "", "holds a %YAML line or a \\ escape that cannot be read")]
        # Raised out here so that no traceback shows the parser's error, which quotes the file.
        raise ConfigError(self._path, mistakes)

    def note_invalid(self, failure: ValidationError) -> None:
        errors = failure.errors()
        parents = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
        for error in errors:
            location = tuple(part for part in error["loc"] if part != "[key]")
            # A list that lost a bad entry is not also too short.
            if error["type"] != "too_short" or location not in parents:
                self.note(location, explain(error))

    def note(self, location: Location, problem: str) -> None:
        if location[:1] == ("cameras",) and location not in self._lines:
            if location[2:] == ("name",):
                return  # noted for the entry's key
            if location[2:] in self._lines and location[2:4] != ("camera", "source"):
                location = location[2:]  # it was inherited
        known = location
        while known not in self._lines:
            known = known[:-1]
        self.mistakes.append(Mistake(self._lines[known], key_name(location), problem))

    def _value(self, node: Any, location: Location, section: type[BaseModel] | None, line: int) -> Any:
        self._lines[location] = line
        if len(self._lines) > _MAX_VALUES:
            raise ConfigError(self._path, [Mistake(line, "", f"the file holds over {_MAX_VALUES} values")])
        if isinstance(node, MappingNode):
            return self._mapping(node, location, section)
        if isinstance(node, SequenceNode):
            return [
                self._value(item, (*location, index), section, item.start_mark.line + 1)
                for index, item in enumerate(node.value)
            ]
        if problem := self._misreading(
            node, line, is_password=location[-1:] in (("password",), ("staff_password",))
        ):
            self.note(location, problem)
        if not node.style and _is_in_json(location) and _JSON_SCALAR.fullmatch(node.value):
            return json.loads(node.value)
        return None if not node.style and node.value in _NULLS else node.value

    def _mapping(
        self, node: MappingNode, location: Location, section: type[BaseModel] | None
    ) -> dict[str, Any]:
        values = {}
        for key_node, value_node in node.value:
            if len(self.mistakes) > MAX_SHOWN:
                raise ConfigError(self._path, self.mistakes)
            key, line = key_node.value, key_node.start_mark.line + 1
            here = (*location, key)
            is_empty = isinstance(value_node, ScalarNode) and not (value_node.value or value_node.style)
            # In {password: a,b} YAML takes the b for a key, so it must not be repeated.
            if (node.flow_style and is_empty) or not isinstance(key_node, ScalarNode):
                problem = f"expected key: value; if a value holds any of , [ ] {{ }}, {_USE_QUOTES}"
                self.mistakes.append(Mistake(line, key_name(location), problem))
            elif here in self._lines:
                problem = f"is already set on line {self._lines[here]}"
                self.mistakes.append(Mistake(line, key_name(here), problem))
            elif section is None:
                values[key] = self._value(
                    value_node, here, Config if location == ("cameras",) else None, line
                )
            elif here[0] == "cameras" and here[2:] in DEVICE_WIDE:
                self.mistakes.append(
                    Mistake(line, key_name(here), "holds for all cameras; move it to the top level")
                )
            elif field := section.model_fields.get(key):
                value = self._value(value_node, here, section_in(field.annotation), line)
                # A list whose entries are all commented out is an empty list.
                values[key] = field.default if value is None and field.default in ((), {}) else value
            else:
                self.mistakes.append(_unknown_key(key, location, section, line))
        return values

    def _misreading(self, node: ScalarNode, line: int, is_password: bool) -> str | None:
        """The problem with a valid YAML scalar that would silently differ from what was typed, if any."""
        typed = self._text[node.start_mark.index : node.end_mark.index]
        if typed.startswith("!") and not typed.startswith("!!str "):
            return f"YAML takes a leading ! for a tag; {_USE_QUOTES}"
        if typed.startswith("&") and (is_password or not node.value):
            return f"YAML takes a leading & for an anchor; {_USE_QUOTES}"
        if node.style:
            if is_password and (node.style in "|>" or not node.value.isprintable()):
                return f"starts with | or >, or holds a line break or a \\ escape; {_USE_QUOTES}"
            return None
        if "\n" in typed:
            return "runs on into the next line; check that line's indent, and the space after its colon"
        if is_password and re.match(r"((?! #).)* #(?! )", self._text.split("\n")[line - 1]):
            return f"YAML takes the # for the start of a comment; {_USE_QUOTES}"
        if len(typed) > 1 and typed[0] in _CURLY_QUOTES and typed[-1] in _CURLY_QUOTES:
            return "is in curly quotes, which YAML would keep; use 'straight' ones"
        if not typed.isprintable():
            return "holds an invisible character, such as a no-break space; type it again"
        return None


def _is_in_json(location: Location) -> bool:
    """Whether this is in the body of a request, where no schema knows the types."""
    keys = location[2:] if location[:1] == ("cameras",) else location
    return keys[:2] == ("notify", "requests") and keys[3:4] == ("json",)


def _unknown_key(key: str, location: Location, section: type[BaseModel], line: int) -> Mistake:
    if not re.fullmatch(r"[\w. <-]{1,40}", key):
        problem = "a key holds a character that no key has, perhaps a no-break space; type the line again"
        return Mistake(line, key_name(location), problem)
    homes = [key_name(known[:-1]) or "no section" for known in _all_keys() if known[-1] == key]
    if homes:
        hint = f"it belongs under {' or '.join(homes)}, so check its indent"
    elif close := difflib.get_close_matches(key.lower(), section.model_fields, n=1):
        hint = f"did you mean {close[0]}?"
    else:
        hint = f"the keys here are {', '.join(section.model_fields)}"
    return Mistake(line, key_name((*location, key)), f"unknown key; {hint}")


def _syntax_mistakes(error: MarkedYAMLError, lines: list[str]) -> list[Mistake]:
    context, problem = error.context or "", error.problem or ""
    unclosed = any(word in context for word in ("quoted", "flow", "simple key"))
    mark = error.context_mark if unclosed and error.context_mark else error.problem_mark
    numbers = [min(mark.line + 1, len(lines))]
    if "'\\t'" in problem:
        numbers += [number for number, line in enumerate(lines, 1) if re.match(r" *\t\s*[^#\s]", line)]
        advice = "holds a tab; YAML takes only spaces"
    elif lines[numbers[0] - 1].startswith("```"):
        advice = "the ``` is not part of the YAML; remove the line"
    elif spaces := [number for number, line in enumerate(lines, 1) if re.match(r"[^#'\"]*\xa0", line)]:
        numbers, advice = spaces, "holds a no-break space, as pasted text may; type the line again"
    elif "single document" in context:
        advice = "starts a second document; remove the line"
    elif "quoted" in context:
        advice = "a quote is not closed, or a \\ stands in double quotes; 'single quotes' keep a \\ as it is"
    elif "flow" in context:
        advice = "a bracket is not closed, or a comma is missing; text with brackets needs 'single quotes'"
    else:
        advice = (
            "is not valid YAML; line it up with its neighbours, leave a space after the key's colon, "
            "and put a value with punctuation in 'single quotes'"
        )
    return [Mistake(number, _key_on(lines[number - 1]), advice) for number in numbers]


def _key_on(line: str) -> str:
    word = re.split(r"\W", line.lstrip(" \t-"), maxsplit=1)[0]
    return word if any(known[-1] == word for known in _all_keys()) else ""
