from pathlib import Path

import pysubs2
import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st

from jaxmt.io.documents.line_breaking import share_out
from tests.io.documents.stand_ins import from_table, given, translated

SAMPLES = Path(__file__).with_name("samples")


def srt(*cues, pause=0):
    stamp = pysubs2.formats.SubripFormat.ms_to_timestamp
    times = [(at * (1000 + pause), at * (1000 + pause) + 1000) for at in range(len(cues))]
    return "".join(
        f"{number}\n{stamp(start)} --> {stamp(end)}\n{text}\n\n"
        for number, ((start, end), text) in enumerate(zip(times, cues, strict=True), 1)
    )


@pytest.mark.parametrize(
    ("cues", "source", "sentences"),
    [
        (["I think", "Tom is\nhere.", "Good."], "en", ["I think Tom is here.", "Good."]),
        (["I was...", "...just leaving."], "en", ["I was... ...just leaving."]),
        (
            ["- Ready\n- Go", "(door slams)", "JOE: Hi."],
            "en",
            ["Ready", "Go", "(door slams)", "JOE: Hi."],
        ),
        (["你好", "如果下雨，", "我就不去"], "zh", ["你好", "如果下雨，我就不去"]),
        (["我想\nI think", "他在 Rome。\nhe is in Rome."], "en", ["I think he is in Rome."]),
        (["我想\nI think", "他在 Rome。\nhe is in Rome."], "zh", ["我想他在 Rome。"]),
        (["His name is 王伟\nin full.", "Oh."], "en", ["His name is 王伟 in full.", "Oh."]),
        (
            ["10:30:00 - sharp.", "1 --> 2 is next."],
            "en",
            ["10:30:00 - sharp.", "1 --> 2 is next."],
        ),
        (["他来了\\N她走了"], "zh", ["他来了<x1/>她走了"]),
        (["Blank lines\n\nare common."], "en", ["Blank lines are common."]),
    ],
)
def test_cues_are_gathered_into_sentences(cues, source, sentences):
    assert given(srt(*cues), "srt", source) == sentences


def test_a_long_pause_ends_a_sentence():
    assert given(srt("I think", "so.", pause=3000), "srt") == ["I think", "so."]


def test_a_sentence_is_shared_out_at_its_comma_and_each_cue_keeps_its_styling():
    model = from_table({"If it rains tomorrow we stay at home.": "如果明天下雨，我们就待在家里。"})
    source = srt("{\\an8}<i>If it rains</i>", "<b>tomorrow we stay at home.</b>")
    expected = srt("{\\an8}<i>如果明天下雨，</i>", "<b>我们就待在家里。</b>")
    assert translated(source, "srt", model) == expected


def test_no_cue_is_left_empty_by_a_short_translation():
    assert translated(srt("Thank", "you."), "srt", lambda _: "谢谢。") == srt("谢谢。", "谢谢。")


def test_a_long_translation_is_wrapped_into_two_lines():
    model = from_table({"长句。": "This is a rather long sentence, and it needs a second line."})
    expected = srt("This is a rather long sentence,\nand it needs a second line.")
    assert translated(srt("长句。"), "srt", model, "zh", "en") == expected


def test_webvtt_changes_in_its_cues_text_alone():
    text = (SAMPLES / "talk.vtt").read_text("utf-8")
    expected = text
    for words in "Salt", "pepper go", "very well", "together", "Sing", "along", "now":
        expected = expected.replace(words, words.upper())
    assert translated(text, "vtt") == expected


@for_any(
    st.lists(st.sampled_from(["a", "long", "word,", "internationalisation"]), min_size=1),
    st.lists(st.integers(1, 80), min_size=1, max_size=6),
)
def test_sharing_out_keeps_every_word_in_order_and_no_part_is_empty(words, weights):
    parts = ["".join(part) for part in share_out([" ".join(words)], weights)]
    assert " ".join(parts).split(" ") == words
    assert len(parts) == min(len(words), len(weights))
