"""Stored values as the dataclasses that they were saved from."""

from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from jaxmt.errors import UserError

adapter: Any = cache(TypeAdapter)


def choices_of(annotation: Any) -> list[str]:
    """The words that a setting of this type may be, if it lists any."""
    if get_origin(annotation) is Literal:
        return [*get_args(annotation)]
    return [choice for each in get_args(annotation) for choice in choices_of(each)]


def stored(kind: Any, values: Any) -> Any:
    """Validate saved values as the type `kind`. A missing field takes its default.

    An unknown field is refused, since ignoring it could silently change the model's output.
    """
    try:
        return adapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        name = error.errors()[0]["loc"][-1:] or ("kind",)
        raise UserError(f"This model's {name[0]} is unknown here; upgrade jaxmt.") from error
