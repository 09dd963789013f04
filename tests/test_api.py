import pytest
import sacrebleu

import jaxmt
from jaxmt.data.generated_names import generate_names


def test_a_run_on_one_table_gives_a_folder_that_loads(tmp_path):
    table = tmp_path / "names.csv"
    table.write_text("\n".join(map(",".join, generate_names(300))), encoding="gb18030")
    folder = jaxmt.run("translit_en_zh:smoke", data=table, workdir=tmp_path)
    assert jaxmt.load(folder).source == "en"


def test_evaluate_gives_sacrebleus_score():
    mine, references = ["A cat sat on the mat."], [["The cat sat on the mat."]]
    score = jaxmt.evaluate({"mine": mine}, references)["mine"].average["bleu"].value
    assert score == pytest.approx(sacrebleu.corpus_bleu(mine, references).score)


def test_combining_takes_each_word_from_the_majority():
    systems = {"a": ["the cat sat up"], "b": ["the dog sat down"], "c": ["a cat sat down"]}
    assert jaxmt.combine_outputs(systems) == ["the cat sat down"]
