"""What each setting means, from the comment beside its field, for `--dry-run` and the manual.

python -m jaxmt.config.reference > docs/settings.md
"""

import ast
import inspect
import io
import textwrap
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from typing import Any, NamedTuple, get_args

from jaxmt.config import settings, transliteration
from jaxmt.config.validation import choices_of

_INTERNAL = ("given",)
_PREFACE = """\
# Settings

`--set KEY=VALUE` changes a setting, by its dotted path such as `fusion.train.epochs`. It takes
`none` for an optional value, and commas for a list; `KEY+=ITEM` adds one item, which may hold
commas. The defaults here are the classes' own, and a config's preset changes many: `jaxmt run
--config CONFIG --dry-run` prints what a run uses.

This page is made from the dataclasses by `python -m jaxmt.config.reference > docs/settings.md`."""


class Setting(NamedTuple):
    key: str
    value: str  # as `--set` takes it
    meaning: str


def resolved(config: Any, prefix: str = "") -> Iterator[Setting]:
    """Every setting of a config, with its value and meaning."""
    cls: Any = type(config)
    for field in _public_fields(cls):
        if is_dataclass(value := getattr(config, field.name)):
            yield from resolved(value, f"{prefix}{field.name}.")
        else:
            yield Setting(prefix + field.name, _shown(value), meanings(cls)[field.name])


@cache
def meanings(cls: type) -> dict[str, str]:
    """Each field's comment: that at the end of its line, after any on the lines just above."""
    found = dict.fromkeys((field.name for field in fields(cls)), "")
    for base in filter(is_dataclass, reversed(cls.__mro__)):
        with suppress(OSError, TypeError):  # a user's class may have no source to read
            found |= _comments(textwrap.dedent(inspect.getsource(base)))
    return found


def settings_page() -> str:
    """Write the manual's page, with a table for each class and the keys that lead to it."""
    roots = settings.Experiment, settings.FusionStudy, settings.GlyphStudy, settings.Distillation
    places: dict[type, list[str]] = {}
    for root in *roots, transliteration.Transliteration:
        _locate(root, "", places)
    return "\n\n".join([_PREFACE, *(_section(cls, keys) for cls, keys in places.items())])


def _locate(cls: type, key: str, places: dict[type, list[str]]) -> None:
    keys = places.setdefault(cls, [])
    keys += [key] if key and key not in keys else []
    for field in fields(cls):
        for group in _groups(field.type):
            _locate(group, f"{key}.{field.name}".lstrip("."), places)


def _section(cls: type, keys: list[str]) -> str:
    own = inspect.get_annotations(cls)
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for field in (field for field in _public_fields(cls) if field.name in own):
        links = [f"[{each.__name__}](#{each.__name__.lower()})" for each in _groups(field.type)]
        choices = [f"`{choice}`" for choice in choices_of(field.type)]
        plain = field.default is not MISSING and not is_dataclass(field.default)
        meaning = meanings(cls)[field.name].replace("<", "\\<").replace("*", "\\*")
        kinds = ", ".join(links or choices * (len(choices) > 1))
        cells = f"`{field.name}`", f"`{_shown(field.default)}`" * plain, meaning
        rows.append(f"| {' | '.join(cells)}{f' ({kinds})' * bool(kinds)} |")
    summary = (inspect.getdoc(cls) or "").partition("\n")[0]
    where = f" It stands at {', '.join(f'`{key}`' for key in keys)}." if keys else ""
    return f"## {cls.__name__}\n\n{summary}{where}\n\n" + "\n".join(rows)


def _public_fields(cls: type) -> list[Field]:
    return [field for field in fields(cls) if field.name not in _INTERNAL]


def _groups(annotation: Any) -> list[type]:
    """The dataclasses that a field may hold."""
    if isinstance(annotation, type) and is_dataclass(annotation):
        return [annotation]
    return [group for each in get_args(annotation) for group in _groups(each)]


def _comments(source: str) -> dict[str, str]:
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    alone = {row for row, token in comments.items() if token.line.lstrip().startswith("#")}
    found = {}
    for node in ast.parse(source).body[0].body:  # type: ignore[attr-defined]
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            first = node.lineno
            while first - 1 in alone:
                first -= 1
            rows = [row for row in range(first, node.lineno + 1) if row in comments]
            text = " ".join(comments[row].string.lstrip("# ") for row in rows)
            found[node.target.id] = text[:1].upper() + text[1:].removesuffix(".")
    return found


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_shown, value)) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


if __name__ == "__main__":
    print(settings_page())
