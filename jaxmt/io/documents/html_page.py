"""HTML pages and fragments."""

import html
import re
from collections.abc import Iterator

from jaxmt.io.documents.document import Edit, Translations
from jaxmt.io.documents.markup import ATTRIBUTE, HTML_TEXT, Event, MarkupDocument, Tokenizer
from jaxmt.io.documents.xml_tree import declared_as_utf8

_CHARSET = re.compile(r"""(?i)(<meta\s[^<>]*?charset\s*=\s*["']?)(?:(utf-8)|[\w-]+)""")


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
        self.add_block(0, len(self.text), [*events], HTML_TEXT)

    def declared_as_utf8(self, text: str) -> str:
        page, declarations = _CHARSET.subn(
            lambda found: found[1] + (found[2] or "utf-8"), declared_as_utf8(text)
        )
        # A browser guesses the encoding of a page that declares none, unless it has a BOM.
        undeclared = self._root and not declarations and not page.startswith("<?xml")
        return f"\ufeff{page}" if undeclared and page != self.text else page

    def edits(self, translations: Translations) -> Iterator[Edit]:
        yield from super().edits(translations)
        if self._root and self.languages.target:
            yield from self._language_edits(self._root)

    def _language_edits(self, root: Event) -> Iterator[Edit]:
        for found in ATTRIBUTE.finditer(self.text, root.start, root.end):
            if found[1].lower() in ("lang", "xml:lang") and found[2]:
                yield Edit(*found.span(2), [f'"{html.escape(self.languages.target)}"'])
