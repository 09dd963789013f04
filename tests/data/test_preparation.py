import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.config.settings import TextConfig
from jaxmt.data import preparation
from jaxmt.data.generated import generate_pairs
from jaxmt.data.sequences import Sequences
from jaxmt.data.training_sets import TrainingSet
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import PLACEHOLDERS


@given(st.integers(0, 200), st.integers(1, 20))
def test_a_sample_has_the_smallest_stride_that_fits(count, most):
    strides = (list(range(0, count, 2**power)) for power in range(9))
    expected = next(sample for sample in strides if len(sample) <= most)
    assert preparation.even_sample(iter(range(count)), most) == expected


@pytest.mark.parametrize("chunk", [7, 1000])  # in workers, and in this process
def test_a_corpus_encoded_in_chunks_is_its_lines_in_order(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(preparation, "_CHUNK_LINES", chunk)
    plain, lesson = [*generate_pairs(40), ("", "")], (PLACEHOLDERS[3], PLACEHOLDERS[3])
    expected = [*plain, (f"书{PLACEHOLDERS[0]}", f"books {PLACEHOLDERS[0]}"), lesson]
    sides = list(zip(*expected, strict=True))
    pipelines = [
        Pipeline.fit(
            lines, TextConfig("characters"), code, is_source=code == "zh", placeholders=True
        )
        for code, lines in zip(("zh", "en"), sides, strict=True)
    ]
    folders = [tmp_path / "source", tmp_path / "target"]

    pairs = TrainingSet("", [*plain, ("书{n}", "books {n}")].__iter__)
    preparation.encode_corpus([pairs], [lesson], pipelines, folders)

    for folder, pipeline, lines in zip(folders, pipelines, sides, strict=True):
        stored = Sequences.load(folder)
        assert [stored[index] for index in range(len(stored))] == pipeline.encode(lines)
