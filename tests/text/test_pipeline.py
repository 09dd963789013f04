import pytest

from jaxmt.config.settings import TextConfig
from jaxmt.text.pipeline import Pipeline
from jaxmt.text.vocabulary import PLACEHOLDERS, SPECIALS, UNK

CHINESE = [
    "你好，世界！（１２３）",
    "我喜欢学习中文。",
    "你在里面做什么？",
    "他用 Visual Studio 写程序。",
]
ENGLISH = ["Hello, world!", "I don't like Mr. Smith's dog.", 'She said "no" (twice).']


def fit(lines, units, *, is_source=False, size=1000, **options):
    language = "zh" if lines[0] >= "一" else "en"
    config = TextConfig(units, size, **options)
    return Pipeline.fit(lines, config, language, is_source=is_source, placeholders=True)


def tokens(pipeline, line):
    return pipeline.vocabulary.tokens(pipeline.encode([line])[0])


@pytest.mark.parametrize("units", ["subwords", "characters", "words", "tokens"])
@pytest.mark.parametrize("lines", [CHINESE[:3], ENGLISH])
def test_a_target_comes_back_as_it_was_written_also_after_saving(units, lines, tmp_path):
    fit(lines, units).save(tmp_path)
    pipeline = Pipeline.load(tmp_path)
    assert [pipeline.decode(ids) for ids in pipeline.encode(lines)] == lines
    assert pipeline == fit(lines, units)


@pytest.mark.parametrize("line", ["𠮷😀", "a <unk> b </s> <pad>", "Ünïcode ﬁ ①"])
def test_subwords_spell_any_text_without_a_special_token(line):
    pipeline = fit(ENGLISH, "subwords")
    [ids] = pipeline.encode([line])
    assert min(ids) >= len(SPECIALS)
    assert pipeline.decode(ids) == line


def test_text_that_spells_a_special_token_is_only_an_unknown_word():
    assert fit(ENGLISH, "tokens").encode(["</s> <pad> <s>"]) == [[UNK] * 3]


@pytest.mark.parametrize("units", ["subwords", "characters", "words"])
@pytest.mark.parametrize(
    ("variant", "plain"),
    [
        ("你在裡面做什麼？", "你在里面做什么？"),
        ("我 喜欢 学习 中文 。", "我喜欢学习中文。"),
        (" 你好,世界!(123)\u3000", "你好，世界！（１２３）"),
    ],
)
def test_script_spacing_and_width_do_not_change_a_source(units, variant, plain):
    pipeline = fit(CHINESE, units, is_source=True)
    assert pipeline.encode([variant]) == pipeline.encode([plain])
    assert "<unk>" not in tokens(pipeline, plain)


@pytest.mark.parametrize("units", ["subwords", "characters", "words", "tokens"])
@pytest.mark.parametrize(
    "lines", [CHINESE, ENGLISH, ["我 喜欢 。", "你 喜欢 我 。"], ["a .", "so be it ."]]
)
def test_a_placeholder_is_one_token_even_inside_a_word(units, lines):
    line = f"{lines[1][:3]}{PLACEHOLDERS[0]}{PLACEHOLDERS[5]}{lines[1][3:]}"
    assert {PLACEHOLDERS[0], PLACEHOLDERS[5]} < set(tokens(fit(lines, units), line))


def test_words_are_jiebas_and_mosess():
    assert tokens(fit(CHINESE, "words"), CHINESE[1]) == ["我", "喜欢", "学习", "中文", "。"]
    assert tokens(fit(ENGLISH, "words", lowercase=True), "I don't.") == ["i", "don", "'t", "."]


def test_a_tokenised_corpus_keeps_its_own_words_and_still_takes_raw_text():
    source = fit(["我 喜欢学习 中文 。", "我 喜欢 学习 。"], "words", is_source=True)
    assert tokens(source, "我 喜欢学习 中文 。") == ["我", "喜欢学习", "中文", "。"]
    assert tokens(source, "我喜欢中文。") == ["我", "喜欢", "中文", "。"]
    target = fit(["i do n't know .", "yes , sir ."], "words")
    assert target.decode(target.encode(["i do n't know ."])[0]) == "i do n't know ."


@pytest.mark.parametrize("units", ["subwords", "characters", "words"])
def test_the_vocabulary_size_is_an_upper_bound_however_small(units):
    reserved = len(PLACEHOLDERS) + (257 if units == "subwords" else 0)
    assert len(fit(CHINESE, units, size=10).entries) <= 10 + reserved


def test_each_id_has_its_text_even_where_a_character_is_spelt_in_bytes():
    assert fit(CHINESE, "subwords", size=30).tokens("我𠮷")[-5:] == ["我", *"𠮷" * 4]


def test_an_alphabetic_source_remembers_its_corpuss_words_and_frequent_names(tmp_path):
    lines = ["Tom feeds the penguins."] * 10 + ["Zelda feeds a walrus."]
    fit(lines, "subwords", is_source=True, size=20).save(tmp_path)
    knows = Pipeline.load(tmp_path).knows
    assert [*map(knows, ["Tom", "walrus", "Zelda", "Quentin"])] == [True, True, False, False]
