"""Keyboard accelerators in a menu's labels: `_File`, `&File` and `文件(_F)`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from jaxmt.text.script import has_han

_LONGEST_LABEL = 80
_SURE = re.compile(r"^([_&])[A-Z][a-z]|^[A-Z][a-z]* ([_&])[A-Z][a-z]|[(（]([_&])[A-Z][)）]")
_CODE_LIKE = re.compile(r"[\n`=]|&#?\w+;|^[a-z]|[A-Z]{2}_|\w_[A-Z]|[A-Z]&[A-Z]\b")
_ENDING = re.compile(r"(?:\.\.\.|[…:：\s])*\Z")


class Accelerator(NamedTuple):
    marker: str
    key: str

    def put_in(self, label: str) -> str:
        """Mark the key in a translated label. A Chinese one gets it in brackets, by custom."""
        at = label.lower().find(self.key.lower())
        if at >= 0 and not has_han(label) and not re.search(r"[%{<$]", label[:at]):
            return label[:at] + self.marker + label[at:]
        body = _ENDING.sub("", label)
        return f"{body}({self.marker}{self.key.upper()}){label[len(body) :]}"


def markers_in(messages: Iterable[str]) -> set[str]:
    """The markers that some message plainly uses. Without one, `Pre_view` is an identifier."""
    return {"".join(found.groups("")) for found in map(_SURE.search, messages) if found}


def take_accelerator(label: str, markers: Iterable[str]) -> tuple[str, Accelerator | None]:
    """The label as plain text, and its accelerator if it has one."""
    if len(label) > _LONGEST_LABEL or _CODE_LIKE.search(label):
        return label, None
    for marker in sorted(markers):
        found = re.search(rf" ?[(（]{marker}([A-Za-z0-9])[)）]|{marker}(?=([A-Za-z]))", label)
        if found and label.count(marker) == 1:
            plain = label[: found.start()] + label[found.end() :]
            return plain, Accelerator(marker, found[1] or found[2])
    return label, None
