import pytest

import jaxmt
from jaxmt.io.files import read_lines
from jaxmt.metrics.forms import form_mismatches

ENGLISH = ["I don't know, sir.", "Is it well-known?"]
CHINESE = ["我们喜欢学习中文。", "这个问题很难。"]


@pytest.mark.parametrize(
    ("lines", "plain", "cause"),
    [
        (["I don 't know , sir .", "Is it well @-@ known ?"], ENGLISH, "tokenised"),
        (["▁I ▁don ' t ▁know , ▁sir .", "▁Is ▁it ▁well - known ?"], ENGLISH, "cut into subwords"),
        (["I don 't kn@@ ow , sir .", "Is it well-known ?"], ENGLISH, "cut into subwords"),
        (["I don&apos;t know, sir.", "Is it well-known?"], ENGLISH, "escaped"),
        (["▁我们 喜欢 学习 中文 。", "▁这个 问题 很难 。"], CHINESE, "cut into subwords"),
        (["我們喜歡學習中文。", "這個問題很難。"], CHINESE, "in traditional characters"),
        (CHINESE, ENGLISH, "in Chinese"),
    ],
)
def test_a_notice_names_the_form_that_only_one_side_has(capsys, lines, plain, cause):
    jaxmt.evaluate({"odd": lines, "fine": plain}, [plain])
    assert f"output of odd is {cause}" in capsys.readouterr().err

    jaxmt.evaluate({"odd": plain, "fine": lines}, [lines])
    assert f"output of odd is not {cause}" in capsys.readouterr().err


def test_real_systems_get_no_notice(outside_data):
    for systems, reference in [
        ("wmt22/dev/systems/*", "wmt22/dev/ref-A.en"),
        ("flores/outputs/*", "flores/dev.zh"),
    ]:
        outputs = {path.name: read_lines(path) for path in outside_data.glob(f"data/{systems}")}
        assert len(outputs) > 1
        assert not [*form_mismatches(outputs, [read_lines(outside_data / "data" / reference)])]
