import pytest

from jaxmt.data.generated_names import generate_names
from jaxmt.translit.pairs import TrainingPairs


@pytest.fixture(scope="session")
def pairs():
    """Made-up (English, Chinese) names."""
    return [(english, chinese) for chinese, english in generate_names(1000)]


@pytest.fixture(scope="session")
def training(pairs):
    return TrainingPairs(pairs[:800], pairs[800:], from_chinese=False)
