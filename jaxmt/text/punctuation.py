"""Chinese punctuation for a model whose tokeniser folded it to ASCII."""

import re

from jaxmt.text.script import HAN

_CHINESE = f"{HAN}\u3001-\u303f“”‘’（）"
_FULL_WIDTH = str.maketrans(",?!:;", "，？！：；")
_BRACKETS = re.compile(r" ?\(([^()]*)\) ?")
_QUOTES = re.compile(r'"([^"]*)"')
_MARKS = re.compile(rf"(?<=[{_CHINESE}]) ?([,?!:;]+) ?| ?([,?!:;]+) ?(?=[{_CHINESE}]|$)")
_STOP = re.compile(rf"(?<=[{_CHINESE}])\.(?![.A-Za-z0-9]) ?|(?<!\.)\.$")
_HAN = re.compile(f"[{HAN}]")


def full_width_punctuation(text: str) -> str:
    """Widen the marks that touch Chinese or end it, and the brackets around it.

    Those within Latin text and numbers stay, as in `f(x)`, `9:30` and `1,000`.
    """
    if not _HAN.search(text):
        return text
    text = _BRACKETS.sub(lambda pair: f"（{pair[1]}）" if _HAN.search(pair[1]) else pair[0], text)
    text = _QUOTES.sub(r"“\1”", text)
    text = _MARKS.sub(lambda marks: (marks[1] or marks[2]).translate(_FULL_WIDTH), text)
    return _STOP.sub("。", text)
