"""Stored values as the dataclasses that they were saved from."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from jaxmt.errors import UserError

adapter: Any = cache(TypeAdapter)


def stored(kind: Any, values: Any) -> Any:
    """Validate saved values as the type `kind`. A missing field takes its default.

    An unknown field is refused, since ignoring it could silently change the model's output.
    """
    try:
        return adapter(kind).validate_python(values, extra="forbid")
    except ValidationError as error:
        name = error.errors()[0]["loc"][-1:] or ("kind",)
        raise UserError(f"This model's {name[0]} is unknown here; upgrade jaxmt.") from error
