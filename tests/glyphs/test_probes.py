import numpy as np
import pytest

from jaxmt.glyphs.probes import neighbours, radical_of, radical_probe

TOKENS = [chr(code) for code in range(0x4E00, 0x9FA6, 7)]


@pytest.mark.parametrize(
    ("token", "number"),
    [
        ("一", 1),
        ("你", 9),
        ("树", 75),
        ("湖", 85),
        ("说", 149),
        ("龠", 214),
        ("a", None),
        ("你好", None),
    ],
)
def test_radicals_are_kangxis(token, number):
    assert radical_of(token) == number


def test_the_probe_finds_a_planted_radical_and_nothing_in_noise_that_it_could_memorise():
    normal = np.random.default_rng(0).normal
    noise = normal(size=(len(TOKENS), 300))
    planted = noise + normal(size=(215, 300))[list(map(radical_of, TOKENS))]
    assert radical_probe(TOKENS, planted).accuracy > 0.95
    blind = radical_probe(TOKENS, noise)
    assert blind.accuracy < blind.commonest
    assert radical_probe(["a", "你"], noise[:2]) is None


def test_neighbours_are_the_other_han_characters_by_angle():
    vectors = np.array([[1, 0], [1, 0], [9, 1], [0, 1], [-10, -2]], float)
    assert neighbours(["一", "a", "二", "三", "四"], vectors, "一", 2) == ["二", "三"]
