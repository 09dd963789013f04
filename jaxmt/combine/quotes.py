"""Straight and curly quotation marks: one style for all systems, so that their votes add up."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Shape = Literal["straight", "curly"] | None

_CODE = r"(?P<code><[^<>]*>|`[^`]*`|https?://\S+|\w[(=]\"[^\"]*\")"
_STRAIGHT_SINGLE = re.compile(rf"{_CODE}|(?P<opens>(?<![^\s(\"“])'(?=[^\W\d]))|(?<=[^\d\s])'")
_STRAIGHT_PAIR = re.compile(rf'{_CODE}|(?<![0-9A-Za-z])"(?P<quoted>[^"\s][^"]*)"')


@dataclass(frozen=True)
class QuoteStyle:
    """The shape of single and double quotation marks. None leaves that kind as it is."""

    single: Shape = None
    double: Shape = None

    @classmethod
    def of(cls, lines: Iterable[str]) -> "QuoteStyle":
        text = "\n".join(lines)
        return cls(
            single=_commoner(text.count("'"), text.count("’")),
            double=_commoner(text.count('"') / 2, text.count("”")),
        )

    def apply(self, text: str) -> str:
        if self.single == "curly" and "'" in text:
            text = _STRAIGHT_SINGLE.sub(lambda m: m["code"] or ("‘" if m["opens"] else "’"), text)
        elif self.single == "straight":
            text = text.replace("‘", "'").replace("’", "'")
        if self.double == "curly" and '"' in text:
            text = _STRAIGHT_PAIR.sub(lambda m: m["code"] or f"“{m['quoted']}”", text)
        elif self.double == "straight":
            text = text.replace("“", '"').replace("”", '"')
        return text


def _commoner(straight: float, curly: float) -> Shape:
    """The commoner shape, or None if it leads by only a handful of marks."""
    if abs(straight - curly) < 10:
        return None
    return "curly" if curly > straight else "straight"
