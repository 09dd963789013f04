"""What must be the same in a document and its translation, as other parsers see it."""

import io
import re
import shutil
import subprocess
from collections import Counter

import lxml.html
import polib
import pysubs2
import pytest
from lxml import etree
from markdown_it import MarkdownIt

_PROSE_ATTRIBUTES = {"alt", "title", "placeholder", "aria-label", "lang", "content", "value"}


def msgfmt_errors(text):
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")
    command = ["msgfmt", "--check", "--use-fuzzy", "--output-file=-", "-"]
    checked = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    return checked.stderr.decode() if checked.returncode else ""


def of_po(text):
    assert msgfmt_errors(text) == ""
    return [
        (e.msgctxt, e.msgid, e.msgid_plural, e.occurrences, e.comment, {*e.flags} - {"fuzzy"})
        for e in polib.pofile(text)
    ]


def of_xliff(text):
    """All but the targets, each new one of which must have its source's inline codes."""

    def codes(element):
        return Counter(
            (each.tag, *each.items(), each.getparent() is element)
            for each in element.iterdescendants()
        )

    root = etree.fromstring(text.encode())
    for target in list(root.iterfind(".//{*}target")):
        unit = target.getparent()
        if "needs-review" in target.get("state", "") + unit.get("subState", ""):
            assert codes(target) == codes(target.getprevious())
        unit.remove(target)
    return [(each.tag, each.get("id"), (each.text or "").strip()) for each in root.iter()]


def of_subtitles(text):
    cues = pysubs2.SSAFile.from_file(io.StringIO(text.replace("\r", "")), keep_html_tags=True)
    styling = Counter(re.findall(r"<[^<>]*>|\{\\", text))
    return [(cue.start, cue.end, bool(cue.text)) for cue in cues], styling


def of_html(text):
    """Each element with its ancestors, its attributes and any code, in any order."""
    root = lxml.html.document_fromstring(
        f"<div>{text}</div>" if "<html" not in text else text.encode()
    )
    return Counter(
        (
            *(above.tag for above in each.iterancestors()),
            each.tag,
            *((key, key in _PROSE_ATTRIBUTES or value) for key, value in each.items()),
            each.text if each.tag in ("code", "script", "style") else None,
        )
        for each in root.iter()
    )


def of_markdown(text):
    return of_html(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


STRUCTURE = {
    "po": of_po,
    "xliff": of_xliff,
    "srt": of_subtitles,
    "vtt": of_subtitles,
    "markdown": of_markdown,
    "html": of_html,
}
