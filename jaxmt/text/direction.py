"""The direction of translation, as every command takes it: `--direction zh-en`."""

import re
from typing import NamedTuple

from jaxmt.errors import UserError
from jaxmt.text.script import primary_code

_CODE = r"[A-Za-z]\w*"


class Languages(NamedTuple):
    source: str
    target: str

    @classmethod
    def parse(cls, direction: str) -> "Languages":
        """Read `zh-en`. Codes with hyphens of their own are joined by a colon, as in `zh-TW:en`."""
        text, hyphenated = direction.strip(), rf"{_CODE}(?:-\w+)*"
        found = re.fullmatch(rf"({_CODE})-({_CODE})", text) or re.fullmatch(
            rf"({hyphenated}):({hyphenated})", text
        )
        if not found:
            hint = "; set the order of writing with --set direction" * ("-to-" in text)
            raise UserError(
                f"A direction is two languages, such as zh-en or zh-TW:en, not {direction!r}{hint}."
            )
        return cls(*found.groups())

    def require_of(self, model: object, source: str, target: str) -> None:
        """Refuse a model of other languages. An imported one leaves all but Chinese unnamed."""
        for wanted, own in zip(map(primary_code, self), (source, target), strict=True):
            if wanted != primary_code(own) and (own or wanted == "zh"):
                raise UserError(
                    f"{model} translates {source or '?'}-{target or '?'}, "
                    f"not {self.source}-{self.target}."
                )
