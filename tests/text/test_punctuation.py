import unicodedata

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from jaxmt.text.punctuation import full_width_punctuation


@pytest.mark.parametrize(
    ("folded", "restored"),
    [
        ("你好, 世界!你呢?", "你好，世界！你呢？"),
        ('他说:"好的".', "他说：“好的”。"),
        ("北京 (首都) 有 Wi-Fi,也有 5G.", "北京（首都）有 Wi-Fi，也有 5G。"),
        ("真的?!", "真的？！"),
        ("在9:30付了1,000.5元", None),
        ("调用 f(x, y) 见 http://a.cn/?q=1;b 或 说明.txt 等等...", None),
        ("Hello, world!", None),
    ],
)
def test_marks_that_belong_to_chinese_are_widened_and_no_others(folded, restored):
    assert full_width_punctuation(folded) == (restored or folded)


@given(st.text('中文a1 ,.?!:;()"'))
def test_only_the_form_of_marks_and_the_spaces_beside_them_change(text):
    def folded(text):
        plain = unicodedata.normalize("NFKC", text).translate(str.maketrans("“”。", '"".'))
        return plain.replace(" ", "")

    assert folded(full_width_punctuation(text)) == folded(text)


@pytest.mark.parametrize("model", ["opusmt", "nllb"])
def test_it_gains_three_bleu_on_published_models_output(model, outside_data):
    names = f"outputs/dev.{model}.zh", "dev.zh"
    lines, references = (
        (outside_data / "data/flores" / name).read_text("utf-8").splitlines() for name in names
    )
    before, after = (
        sacrebleu.corpus_bleu(each, [references], tokenize="zh").score
        for each in (lines, [*map(full_width_punctuation, lines)])
    )
    assert after > before + 3
