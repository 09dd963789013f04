"""XML as a tree whose nodes know their places in the text, which no tree library records."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from jaxmt.errors import UserError

_MAX_DEPTH = 200
_TAG = re.compile(r"""<([^\s/>]+)(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_CHARACTER_DATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>|<!--.*?-->|<\?.*?\?>|&[^;]+;", re.DOTALL)


@dataclass(slots=True)
class Node:
    """An element. `text[start:end]` is all of it, and `text[inner_start:inner_end]` its content."""

    name: str  # as written, with any prefix
    attributes: dict[str, str]
    parent: "Node | None"
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    children: list["Node"] = field(default_factory=list)

    @property
    def tag(self) -> str:
        return self.name.rpartition(":")[2]

    def child(self, tag: str) -> "Node | None":
        return next((child for child in self.children if child.tag == tag), None)

    def descendants(self, *tags: str) -> Iterator["Node"]:
        """The outermost elements with one of these tags."""
        for child in self.children:
            yield from [child] if child.tag in tags else child.descendants(*tags)

    def inherited(self, attribute: str) -> str:
        """The attribute's value here or on the nearest ancestor that has it."""
        if attribute in self.attributes or not self.parent:
            return self.attributes.get(attribute, "")
        return self.parent.inherited(attribute)


def parse_xml(text: str, name: str) -> Node:
    """The root element, or an error that names the damaged line."""
    data, parser = text.lstrip().encode(), expat.ParserCreate("utf-8")
    skipped = len(text) - len(text.lstrip())  # templates leave blank lines before the declaration
    opened = [Node("", {}, None, 0, 0)]
    last_byte, offset = 0, skipped

    def here() -> int:
        nonlocal last_byte, offset
        offset += len(data[last_byte : parser.CurrentByteIndex].decode())
        last_byte = parser.CurrentByteIndex
        return offset

    def damaged(cause: str) -> UserError:
        line = parser.CurrentLineNumber + text.count("\n", 0, skipped)
        return UserError(f"{name}, line {line}, {cause}.")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(opened) > _MAX_DEPTH:
            raise damaged(f"nests elements over {_MAX_DEPTH} deep")
        found = _TAG.match(text, here())
        assert found
        opened.append(Node(tag, attributes, opened[-1], *found.span()))
        opened[-2].children.append(opened[-1])

    def end(_: str) -> None:
        node = opened.pop()
        if text[node.inner_start - 2] == "/":
            node.inner_end = node.end = node.inner_start
        else:
            node.inner_end = here()
            node.end = text.index(">", node.inner_end) + 1

    def refuse_entities(*_: object) -> None:
        raise damaged("defines an XML entity, which could expand without limit")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse_entities
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise damaged(f"is not well-formed XML: {expat.ErrorString(error.code)}") from error
    return opened[0].children[0]


def character_data(markup: str) -> str:
    """The text that some content with no elements in it stands for."""

    def meant(found: re.Match[str]) -> str:
        return html.unescape(found[0]) if found[0][0] == "&" else found[1] or ""

    return _CHARACTER_DATA.sub(meant, re.sub(r"\r\n?", "\n", markup))


def with_attributes(start_tag: str, values: dict[str, str]) -> str:
    """A start tag with these attributes changed or added, and all else as it was written."""
    values = {key: html.escape(value) for key, value in values.items()}

    def changed(found: re.Match[str]) -> str:
        return f'{found[1]}="{values.pop(found[1])}"' if found[1] in values else found[0]

    start_tag = re.sub(r"""([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""", changed, start_tag)
    at = len(start_tag.removesuffix(">").removesuffix("/").rstrip())
    added = "".join(f' {key}="{value}"' for key, value in values.items())
    return start_tag[:at] + added + start_tag[at:]


def declared_as_utf8(text: str) -> str:
    """The text, with any XML declaration naming the encoding in which it will be written."""
    return re.sub(r"""(?i)\A(\s*<\?xml[^>]*encoding\s*=\s*["'])(?!utf-8)[^"']*""", r"\1UTF-8", text)
