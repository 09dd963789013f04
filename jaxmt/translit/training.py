"""From pairs of names to a transliterator, in one call."""

from collections.abc import Sequence

from jaxmt.config.transliteration import JSCMConfig, recipe
from jaxmt.text.names import Pair
from jaxmt.text.script import means_chinese
from jaxmt.translit.jscm import train_jscm
from jaxmt.translit.pairs import TrainingPairs
from jaxmt.translit.transliterator import Transliterator, listed_answers


def train_transliterator(
    pairs: Sequence[Pair], source: str = "en", target: str = "zh", config: JSCMConfig | None = None
) -> Transliterator:
    """Train JSCM alone, which needs no dev set, on (source, target) pairs."""
    training = TrainingPairs(pairs, [], from_chinese=means_chinese(source))
    members = {"jscm": train_jscm(training, config or recipe("default", source, target).jscm)}
    listed = listed_answers(pairs, chinese=means_chinese(target))
    return Transliterator(source, target, members, None, training.symbols, listed)
