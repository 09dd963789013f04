"""From `--config FILE:PRESET --set KEY=VALUE` to checked settings."""

import ast
import dataclasses
import re
import runpy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from jaxmt.config.architecture import RNNSearchConfig, TransformerConfig
from jaxmt.config.settings import (
    Distillation,
    Experiment,
    FusionConfig,
    FusionStudy,
    GlyphStudy,
    MemberConfig,
    Preset,
)
from jaxmt.config.transliteration import Transliteration
from jaxmt.config.validation import adapter, choices_of
from jaxmt.errors import UserError, nearest

Settings = TypeVar("Settings")
Config = Experiment | Transliteration

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout keeps them beside it.
_SHIPPED = [_PACKAGE / "shipped_configs", _PACKAGE.parent / "configs"]

_OF_EVERY_KIND: list[Config] = [
    FusionStudy(fusion=FusionConfig(), model=TransformerConfig()),
    GlyphStudy(model=RNNSearchConfig(), partner=MemberConfig()),
    Distillation(model=TransformerConfig()),
    Transliteration(),
]


def load_config(spec: str, assignments: Sequence[str] = ()) -> tuple[str, Config]:
    """Load the run's name and settings, from a path or shipped name with an optional `:PRESET`."""
    config = _execute(*_located(spec))
    if isinstance(config, Experiment):
        given = [*dict.fromkeys(each.partition("=")[0].strip(" +") for each in assignments)]
        if config.decode is not Experiment.decode:  # the file's own, equal or not
            given += ["decode.beam", "decode.length_penalty"]
        config = dataclasses.replace(config, given=tuple(given))
    return config_name(spec), override(config, assignments)


def config_name(spec: str) -> str:
    """What a run of this config is called unless the user names it."""
    path, preset = _located(spec)
    return path.stem + ("" if preset == "default" else f"-{preset}")


def shipped_summaries() -> dict[str, str]:
    """The first line of each shipped config's docstring, by its name."""
    modules = {name: ast.parse(path.read_bytes()) for name, path in sorted(_shipped().items())}
    return {name: (ast.get_docstring(m) or "").partition("\n")[0] for name, m in modules.items()}


def override(config: Settings, assignments: Sequence[str]) -> Settings:
    """Apply each `KEY=VALUE` to `config`, and validate every value.

    A list's items are separated by commas. `KEY+=ITEM` adds one, which may hold commas itself.
    """
    values = dataclasses.asdict(config)  # type: ignore[call-overload]
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        key, adds = key.rstrip(" +"), key.endswith("+")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, not {assignment!r}.")
        if key not in (keys := list(_keys(values))):
            if (unset := key.partition(".")[0]) in keys:
                raise UserError(f"This config has no {unset}, so {key!r} cannot be set.")
            raise UserError(f"There is no setting {key!r}; {nearest(key, keys)}")
        *parents, leaf = key.split(".")
        if leaf == "kind":
            raise UserError(f"{key} cannot be set; choose a config of that architecture.")
        group, owner = values, config
        for parent in parents:
            group, owner = group[parent], getattr(owner, parent)
        choices = choices_of(owner.__dataclass_fields__[leaf].type)  # type: ignore[attr-defined]
        is_none = text.lower() == "none" and text not in choices
        if adds and not isinstance(group[leaf], tuple):
            raise UserError(f"{key} is no list, so set it with = and not with +=.")
        if adds:
            group[leaf] += (text,)
        elif isinstance(group[leaf], tuple):
            items = [] if is_none else text.split(",")
            group[leaf] = tuple(filter(None, map(str.strip, items)))
        else:
            group[leaf] = None if is_none else text
    return checked(type(config), values)


def as_assignments(settings: Mapping[str, object]) -> list[str]:
    """Write values as `--set` takes them."""
    assignments = []
    for key, value in settings.items():
        if isinstance(value, list | tuple):
            assignments += [f"{key}=", *(f"{key}+={item}" for item in value)]
        else:
            assignments.append(f"{key}={value}")
    return assignments


def checked(kind: Any, values: Any) -> Any:
    """Validate plain values as the type `kind`. An error names the first bad one."""
    try:
        return adapter(kind).validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        # pydantic names the kind of a model as if it were a group of settings.
        key = re.sub(
            r"(?<=model)\.(lstm|sutskever|rnnsearch|transformer)\b",
            "",
            ".".join(map(str, fault["loc"])),
        )
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        value = "" if isinstance(fault["input"], dict) else f" as {fault['input']!r}"
        subject = f"The setting {key}" if key else "A setting"
        raise UserError(f"{subject} is not valid{value}: {reason}.") from error


def _located(spec: str) -> tuple[Path, str]:
    match = re.fullmatch(r"(.+):([\w-]+)", spec)
    name, preset = match.groups() if match else (spec, "default")
    if preset not in get_args(Preset):
        raise UserError(f"There is no preset {preset!r}; {nearest(preset, get_args(Preset))}")
    if Path(name).is_file():
        return Path(name), preset
    if name not in (shipped := _shipped()):
        raise UserError(f"There is no config {name!r}; {nearest(Path(name).stem, shipped)}")
    return shipped[name], preset


def _shipped() -> dict[str, Path]:
    return {path.stem: path for folder in _SHIPPED for path in folder.glob("*.py")}


def _execute(path: Path, preset: str) -> Config:
    try:
        namespace = runpy.run_path(str(path))
        config = namespace["get_config"](preset) if "get_config" in namespace else None
    except Exception as error:  # the user's own code, which may fail in any way
        if misspelt := re.search(r"unexpected keyword argument '(\w+)'", str(error)):
            keys = [key for one in _OF_EVERY_KIND for key in _keys(dataclasses.asdict(one))]
            hint = nearest(misspelt[1], {part for key in keys for part in key.split(".")})
            raise UserError(f"{path} sets {misspelt[1]!r}, which is no setting; {hint}") from error
        raise UserError(f"{path} failed with {type(error).__name__}: {error}.") from error
    if not isinstance(config, Config):
        raise UserError(f"{path} must define get_config(preset), returning an Experiment.")
    return config


def _keys(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{name}.")
        elif name != "given":
            yield prefix + name
