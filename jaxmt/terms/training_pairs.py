"""A training pair with its spans hidden just as translating hides them."""

from jaxmt.terms.finder import SpanFinder
from jaxmt.terms.matching import Matcher, Place
from jaxmt.terms.segments import make_segment
from jaxmt.terms.spans import Span
from jaxmt.terms.words import Word, join_words
from jaxmt.text.normalize import tidy_source


def protect_pair(source: str, target: str, finder: SpanFinder) -> tuple[str, str]:
    """Both sides, with a placeholder for each span that the target keeps, and no wrapping tags."""
    line = tidy_source(source)
    if not (spans := [span for span in finder(line) if span.kind != "layout"]):
        return source, target
    matcher, places = Matcher(target), list[Place]()
    tags = matcher.find_all([span for span in spans if span.kind in ("open", "close")])

    def is_kept(words: list[Word]) -> bool:
        span = words[0].span
        assert span is not None
        if len(words) > 1:
            text = join_words(words, chinese=finder.target == "zh")
            span = Span("code", span.start, span.end, text)
        places.extend(found := matcher.find_all([span]).values())
        return bool(found)

    segment = make_segment(line, 0, len(line), spans, True, is_kept)
    placeholders = (slot.placeholder for slot in segment.slots if slot.placeholder)
    edits = [*zip(places, placeholders, strict=True), *((place, "") for place in tags.values())]
    for (start, end), placeholder in sorted(edits, reverse=True):
        target = target[:start] + placeholder + target[end:]
    return segment.text, target
