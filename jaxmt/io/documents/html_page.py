"""HTML pages and fragments."""

import html
import re
from collections.abc import Iterator

from jaxmt.io.documents.document import Edit, Translations
from jaxmt.io.documents.markup import ATTRIBUTE, HTML_TEXT, Event, MarkupDocument, Tokenizer
from jaxmt.io.documents.xml_tree import declared_as_utf8
from jaxmt.text.script import primary_code

_CHARSET = re.compile(
    r"""(?is)<script\b.*?</script|(<meta\s[^<>]*?charset\s*=\s*["']?)(?:(utf-8)|[\w-]+)"""
)


class HtmlPage(MarkupDocument):
    def parse(self) -> None:
        super().parse()
        tokenizer = Tokenizer(self.text, 0, len(self.text))
        events = list(tokenizer.events())
        # Browsers forgive nearly anything, but not markup that swallows the rest of the page.
        if tokenizer.cdata_elem:
            cause = f"opens a <{tokenizer.cdata_elem}> that is never closed"
            raise self.damaged(self.line_at(events[-1].start), cause)
        if re.match(r"<[A-Za-z/!?]", tokenizer.rawdata):
            raise self.damaged(
                self.line_at(tokenizer.stopped_at), "opens a tag or a comment that is never closed"
            )
        self._root = next((tag for tag in events if tag.name == "html"), None)
        source = primary_code(self.languages.source)
        self._labelled = [
            tag
            for tag in events
            if tag is self._root or primary_code(tag.attributes.get("lang", "?")) == source
        ]
        self.add_block(0, len(self.text), [*events], HTML_TEXT)

    def declared_as_utf8(self, text: str) -> str:
        page = _CHARSET.sub(
            lambda found: found[1] + (found[2] or "utf-8") if found[1] else found[0],
            declared_as_utf8(text),
        )
        declarations = any(found[1] for found in _CHARSET.finditer(page))
        # A browser guesses the encoding of a page that declares none, unless it has a BOM.
        undeclared = self._root and not declarations and not page.startswith("<?xml")
        return f"\ufeff{page}" if undeclared and page != self.text else page

    def edits(self, translations: Translations) -> Iterator[Edit]:
        yield from super().edits(translations)
        for tag in self._labelled if self.languages.target else ():
            yield from self._language_edits(tag)

    def _language_edits(self, tag: Event) -> Iterator[Edit]:
        for found in ATTRIBUTE.finditer(self.text, tag.start, tag.end):
            if found[1].lower() in ("lang", "xml:lang") and found[2]:
                yield Edit(*found.span(2), [f'"{html.escape(self.languages.target)}"'])
