from threading import Event

import pytest

from jaxmt.errors import UserError
from jaxmt.inference import translator as translating
from jaxmt.inference.decoder import Decoder
from jaxmt.inference.job import Job
from jaxmt.inference.translator import Translator
from tests import stand_in

LINES = ["我喜欢猫。", "", "他住在308号房间。她来了。", "打开<b>文件</b>"] * 12


@pytest.fixture
def translator(monkeypatch):
    stand_in.install(monkeypatch)
    return Translator([stand_in.model()])


@pytest.mark.parametrize("compiles, at_once", [(True, 1), (True, 3), (False, 1)])
@pytest.mark.parametrize("ahead", [True, False])
def test_chunks_change_no_result_and_no_order(translator, monkeypatch, ahead, compiles, at_once):
    expected = [translator.search([line])[0] for line in LINES]
    monkeypatch.setattr(Decoder, "compiles", compiles)
    monkeypatch.setattr(translating, "_CHUNK_LINES", 7)
    translator._decoder.chunks_at_once = at_once

    found = translator.stream([LINES[:40], [], LINES[40:41], LINES[41:]], ahead=ahead)

    assert [each for chunk in found for each in chunk] == expected == translator.search(LINES)
    assert expected[0].candidates[0].text == "I like cats."


def test_the_next_chunk_is_prepared_while_one_is_searched(translator, monkeypatch):
    prepare, search, ready = Job._prepare, Decoder.search, Event()

    def noted(job, lines, first_line):
        prepared = prepare(job, lines, first_line)
        if first_line > 1:
            ready.set()
        return prepared

    def waiting(*arguments):
        assert ready.wait(60)
        return search(*arguments)

    monkeypatch.setattr(Job, "_prepare", noted)
    monkeypatch.setattr(Decoder, "search", waiting)
    assert len(list(translator.stream([LINES[:1], LINES[:1]]))) == 2


def test_without_reading_ahead_each_chunk_is_answered_before_the_next_is_asked_for(translator):
    chunks = iter([LINES[:1], LINES[2:3]])
    next(translator.stream(chunks, ahead=False))
    assert list(chunks) == [LINES[2:3]]


@pytest.mark.parametrize("ahead", [True, False])
def test_a_bad_line_is_named_by_its_place_after_the_chunks_before_it_are_given(translator, ahead):
    found = translator.stream([LINES, ["我", "\ud800"]], ahead=ahead)
    assert len(next(found)) == len(LINES)
    with pytest.raises(UserError, match="Line 50 holds a lone surrogate"):
        next(found)


@pytest.mark.parametrize("ahead", [True, False])
def test_a_line_in_place_of_a_chunk_is_refused_and_not_read_as_its_characters(translator, ahead):
    with pytest.raises(UserError, match="not one string"):
        list(translator.stream(LINES, ahead=ahead))
