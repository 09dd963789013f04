import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.data.monolingual import Monolingual
from jaxmt.data.training_sets import TrainingSet, weighted
from jaxmt.errors import UserError


def of_size(size, weight):
    return TrainingSet("", lambda: iter([("a", "b")] * size), weight)


@given(
    st.lists(st.tuples(st.integers(1, 30), st.floats(0.1, 5)), min_size=1, max_size=4),
    st.sets(st.integers(0, 120)),
)
def test_every_usable_pair_is_drawn_as_often_as_its_weight_says(shapes, unusable):
    owners = [number for number, (size, _) in enumerate(shapes) for _ in range(size)]
    usable = [index for index in range(len(owners) + 3) if index not in unusable]
    drawn = Counter(weighted(np.array(usable, int), [of_size(*each) for each in shapes]).tolist())
    assert sorted(drawn) == usable
    assert all(drawn[index] == 1 for index in usable if index >= len(owners))
    for number, (_, weight) in enumerate(shapes):
        times = weight / min(each[1] for each in shapes)
        counts = [drawn[at] for at in usable if at < len(owners) and owners[at] == number]
        assert set(counts) <= {math.floor(times), math.ceil(times)}
        assert sum(counts) == pytest.approx(times * len(counts), abs=0.51)


def test_weights_that_would_fill_the_memory_are_refused():
    with pytest.raises(UserError, match="bring them closer"):
        weighted(np.arange(4), [of_size(2, 1), of_size(2, 1e12)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("你好。\n再见。\n".encode(), "holds no text in en"),
        (b"\n \n", "holds no text in en"),
        (b"1\tHello.\n2\tGoodbye.\n", "is a table"),
        (b'{"text": "Hello."}\n', "is JSON Lines"),
        ("Café au lait.\n".encode() * 20_000 + b"\xff\n", "line 20001"),
    ],
    ids=["language", "blank", "table", "records", "damaged"],
)
def test_monolingual_text_is_refused_unless_it_is_sentences_of_the_language(
    tmp_path, content, message
):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(UserError, match=message):
        Monolingual((tmp_path / "text",)).check("en", chinese=False)
