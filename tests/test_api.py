import pytest
import sacrebleu

import jaxmt
from jaxmt.data.generated_names import generate_names


def test_a_run_on_one_table_gives_a_model_that_has_learnt_it(tmp_path):
    # The spelling is the table's own: the sample names have 森 for "son".
    names = [(chinese.replace("森", "逊"), english) for chinese, english in generate_names(400)]
    table = tmp_path / "names.csv"
    table.write_text("\n".join(map(",".join, names[:300])), encoding="gb18030")

    folder = jaxmt.run(
        "translit_en_zh:smoke", data=table, workdir=tmp_path, settings={"systems": ["jscm"]}
    )

    expected, unseen = zip(*(pair for pair in names[300:] if "逊" in pair[0]), strict=True)
    found = jaxmt.load(folder).transliterate(unseen)
    assert sum(map(str.__eq__, found, expected)) >= 0.7 * len(expected)


def test_evaluate_gives_sacrebleus_scores_for_each_system():
    references = [["The cat sat on the mat.", "It rained."], ["A cat sat on a mat.", "Rain fell."]]
    systems = {"a": ["A cat sat on the mat.", "It rains."], "b": ["The cat is on a mat.", "Rain."]}
    evaluation = jaxmt.evaluate(systems, references)
    for name, lines in systems.items():
        for metric, peer in ("bleu", sacrebleu.corpus_bleu), ("chrf", sacrebleu.corpus_chrf):
            score = evaluation[name].average[metric].value
            assert score == pytest.approx(peer(lines, references).score)


def test_combining_takes_each_word_from_the_majority():
    systems = {"a": ["the cat sat up"], "b": ["the dog sat down"], "c": ["a cat sat down"]}
    assert jaxmt.combine_outputs(systems) == ["the cat sat down"]


def test_check_counts_the_pairs_and_names_a_duplicates_line(tmp_path):
    pairs = {"zh": ["你好。", "再见。", "你好。"], "en": ["Hello.", "Goodbye.", "Hello."]}
    for language, lines in pairs.items():
        (tmp_path / f"train.{language}").write_text("\n".join(lines), encoding="utf-8")
        (tmp_path / f"dev.{language}").write_text(lines[1], encoding="utf-8")
    audit = jaxmt.check(tmp_path)["train"]
    assert (audit.pairs, list(audit.lines["duplicate"])) == (3, [3])
