"""Writes the commented example and the reference page from the schema.

python -m fightcam.config.reference docs
"""

import json
import re
import sys
import textwrap
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, cast, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from fightcam.config.loader import MAX_BYTES, section_in
from fightcam.config.schema import Config

_EXAMPLE_HEAD = """\
# fightcam's settings. To use one, delete the # before its name and keep the spaces before it.
# Put passwords in 'single quotes'. A saved edit applies within seconds; status.txt says how it went.
"""
_MOST_NEEDED = {
    "camera": {
        "source": "or /dev/video0, or 'rtsp://192.168.1.20/stream2'",
        "username": "a network camera's login",
        "password": "",
    },
    "notify": {"urls": "your phone: ntfys://ntfy.sh/ and a long, secret topic"},
    "mqtt": {"host": "a broker, such as Home Assistant's", "username": "", "password": ""},
    "web": {"password": "turns the page on: https://ADDRESS:8443"},
    "evidence": {"enabled": "true records each fight, which marking needs"},
}
"""The keys that lead the example, after `name`, each with a hint."""

_PAGE_HEAD = f"""\
# Configuration

<!-- Made from app/fightcam/config/ by: python -m fightcam.config.reference docs -->

One YAML file holds every setting, in UTF-8 and at most {MAX_BYTES // 1000} kB.
[fightcam.yaml](fightcam.yaml) is the commented example. `fightcam check-config FILE` names the key and line
of each mistake, and then fails. No message shows a password.

The key decides the type: `password: 0123` and `name: off` are text, `tls: off` is false, and `pin: 017`
is 17. An empty value is not set. Duplicate or unknown keys, tabs and curly quotes are refused, and so are
settings that could never alert. Put passwords in `'single quotes'`.
{Config.__doc__}

| Key | Default | Allowed | Meaning |
|---|---|---|---|
"""

_BOUNDS = {
    "minimum": "from {:g}",
    "exclusiveMinimum": "above {:g}",
    "maximum": "up to {:g}",
    "multipleOf": "in steps of {:g}",
    "maxItems": "up to {} entries",
    "maxProperties": "up to {} entries",
}
# pydantic keeps its own names for bounds that follow a validator.
_BOUNDS |= {"ge": "from {:g}", "gt": "above {:g}", "le": "up to {:g}", "multiple_of": "in steps of {:g}"}


def example_text() -> str:
    """The keys that most owners need, and then the rest.

    All are commented out, so that a later version's defaults reach an unedited file.
    """
    lines, others = ["", _commented("name", Config.model_fields["name"], "")], []
    for name, hints in _MOST_NEEDED.items():
        fields = dict(_fields(cast(type[BaseModel], _subsection(Config.model_fields[name]))))
        lines.append(f"{name}:")
        for key, hint in hints.items():
            lines.append(_commented(key, fields.pop(key), "  ") + f"    # {hint}" * bool(hint))
        others += _comment(f"- {name}: {', '.join(fields)}", "")
    lines += [
        "",
        "# Most owners need no more. docs/configuration.md has the other keys of those sections:",
        *others,
    ]
    lines += _example_lines(Config, "", {"name", *_MOST_NEEDED})
    return _EXAMPLE_HEAD + "".join(f"{line}\n" for line in lines)


def reference_text() -> str:
    return _PAGE_HEAD + "".join(f"{line}\n" for line in _page_lines(Config, ""))


def _fields(section: type[BaseModel]) -> list[tuple[str, FieldInfo]]:
    """A section's keys in the schema's order, but with the inherited password keys after the user name."""
    names = [name for name in section.model_fields if not name.startswith("password")]
    if "password" in section.model_fields:
        place = names.index("username") + 1 if "username" in names else 0
        names[place:place] = ["password", "password_file"]
    return [(name, section.model_fields[name]) for name in names]


def _subsection(field: FieldInfo) -> type[BaseModel] | None:
    """The section that a key holds directly. Unlike `section_in`, it ignores the entries of lists."""
    return None if get_origin(field.annotation) else section_in(field.annotation)


def _as_yaml(value: Any) -> str:
    """A value as one line of YAML, with quotes only where they are needed."""
    return re.sub(r'"([A-Za-z/][\w./-]*)"', r"\1", json.dumps(to_jsonable_python(value)))


def _comment(text: str | None, indent: str) -> list[str]:
    prefix = f"{indent}# "
    return textwrap.wrap(
        text or "", 100, initial_indent=prefix, subsequent_indent=prefix, break_on_hyphens=False
    )


def _example_lines(section: type[BaseModel], indent: str, shown: Collection[str] = ()) -> Iterator[str]:
    for name, field in _fields(section):
        if name in shown:
            continue
        if inner := _subsection(field):
            yield from ("", *_comment(inner.__doc__, indent), f"{indent}{name}:")
            yield from _example_lines(inner, indent + "  ")
            continue
        if not indent:
            yield ""
        yield from _comment(field.description, indent)
        yield _commented(name, field, indent)


def _commented(name: str, field: FieldInfo, indent: str) -> str:
    if name == "password":
        return f"{indent}#{name}: ''"  # Never a sample that could end up as someone's password.
    return f"{indent}#{name}: {_as_yaml(field.examples[0] if field.examples else field.default)}"


def _allowed(schema: dict[str, Any]) -> str:
    schema = schema | schema.get("anyOf", [{}])[0]
    if choices := schema.get("enum") or schema.get("items", {}).get("enum"):
        return ", ".join(f"`{choice}`" for choice in choices)
    if schema.get("type") == "boolean":
        return "`true`, `false`"
    return " ".join(words.format(schema[bound]) for bound, words in _BOUNDS.items() if bound in schema)


def _page_lines(section: type[BaseModel], prefix: str) -> Iterator[str]:
    schema = section.model_json_schema()
    properties = schema.get("$defs", {}).get(section.__name__, schema)["properties"]
    for name, field in _fields(section):
        if held := _subsection(field):
            yield f"| **`{prefix}{name}`** | | | {_as_markdown(held.__doc__)} |"
        else:
            yield _row(f"{prefix}{name}", field, properties[name])
        if inner := section_in(field.annotation):
            yield from _page_lines(inner, f"{prefix}{name}.")


def _row(key: str, field: FieldInfo, schema: dict[str, Any]) -> str:
    is_unset = field.is_required() or field.default_factory is not None or field.default in (None, (), {})
    default = "" if is_unset else f"`{_as_yaml(field.default)}`"
    example = f" Example: `{_as_yaml(field.examples[0])}`" if field.examples else ""
    return f"| `{key}` | {default} | {_allowed(schema)} | {_as_markdown(field.description)}{example} |"


def _as_markdown(text: str | None) -> str:
    return re.sub(r"([<|])", r"\\\1", " ".join((text or "").split()))


if __name__ == "__main__":
    (Path(sys.argv[1]) / "fightcam.yaml").write_text(example_text(), encoding="utf-8")
    (Path(sys.argv[1]) / "configuration.md").write_text(reference_text(), encoding="utf-8")
