"""From pairs of names to a transliterator, in one call."""

from collections.abc import Sequence

from jaxmt.config.transliteration import JSCMConfig
from jaxmt.translit.jscm import train_jscm
from jaxmt.translit.lessons import Lessons
from jaxmt.translit.names import is_chinese_code
from jaxmt.translit.pivot import Pair
from jaxmt.translit.transliterator import Transliterator, listed_answers


def train_transliterator(
    pairs: Sequence[Pair], source: str = "en", target: str = "zh", config: JSCMConfig | None = None
) -> Transliterator:
    """JSCM alone, which needs no dev set, from (source, target) pairs."""
    lessons = Lessons(pairs, [], from_chinese=is_chinese_code(source))
    members = {"jscm": train_jscm(lessons, config or JSCMConfig())}
    listed = listed_answers(pairs, chinese=is_chinese_code(target))
    return Transliterator(source, target, members, None, lessons.symbols, listed)
