import io
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from jaxmt.cli.app import main
from jaxmt.config.loading import load_config
from jaxmt.data.generated_names import generate_names
from jaxmt.data.name_lists import read_lists
from jaxmt.experiments.stages import Stages
from jaxmt.io.files import read_lines
from jaxmt.io.writing import write_lines
from jaxmt.translit.stages import NameStages
from jaxmt.translit.training import train_transliterator
from jaxmt.translit.transliterator import Transliterator

SMOKE = ["run", "--config", "translit_zh_en:smoke", "--set", "systems=jscm,ncm,crf", "--workdir"]
ONLY_JSCM = ["--set", "systems=jscm", "--set", "compare_orders="]


def status_of(*arguments):
    with pytest.raises(SystemExit) as exit:
        main([*map(str, arguments)])
    return exit.value.code


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (status_of(*arguments), *capsys.readouterr())


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("runs")
    assert status_of(*SMOKE, workdir) == 0
    return workdir / "translit_zh_en-smoke"


def test_a_run_reports_every_system_and_saves_the_best_on_dev(smoke, run):
    results = json.loads((smoke / "results.json").read_bytes())
    systems = {each["name"]: each for each in results["systems"]}
    assert {"JSCM", "NCM", "CRF", "Rescoring", "Network, HMM"} <= set(systems)
    rivals = [each for each in systems.values() if each["section"] in ("Systems", "Combinations")]
    dev_acc = {each["name"]: each["facts"]["dev ACC"] for each in rivals}
    assert dev_acc[results["model"]] == max(dev_acc.values())
    assert min(each["mrr"] for each in systems.values()) > 0.6
    assert "NCM, HMM aligner" in (smoke / "report.html").read_text(encoding="utf-8")

    _, tables, notices = run(*SMOKE, smoke.parent)
    assert "Rescoring" in tables
    assert "Built 0 stages" in notices
    assert not list(smoke.glob("model-old*"))


@pytest.mark.parametrize("merger", ["rescoring", "network"])
def test_a_saved_combination_answers_as_it_did_before(smoke, tmp_path, merger):
    _, config = load_config("translit_zh_en:smoke")
    stages = NameStages(config.data, read_lists(config.data), Stages(smoke.parent))
    members = [stages.system(name, getattr(config, name)) for name in ("jscm", "ncm", "crf")]
    model = (
        stages.network(members, "hmm") if merger == "network" else stages.rescoring(members)
    ).model
    model.save(tmp_path / "model")
    names = ["博库顿·里马克斯", "😀"]

    lists = Transliterator.load(tmp_path / "model").spell(names, 3)

    assert lists == model.spell(names, 3)
    assert (lists[0][0].text, lists[1]) == ("Bokuton Rimax", [])


def test_one_file_trains_one_system_and_a_changed_model_is_not_overwritten(run, tmp_path):
    rows = [("艾克斯", "X"), ("<script>", "=A1"), *generate_names(300)]
    write_lines(tmp_path / "names.csv", map(",".join, rows))
    command = "run", "--config", "translit_en_zh", "--data", "names.csv", *ONLY_JSCM
    folder = tmp_path / "runs/translit_en_zh"

    status, tables, notices = run(*command)

    assert (status, "NCM" in tables, "Skipped 2 of" in notices) == (0, False, True)
    assert read_lines(folder / "skipped.tsv") == ["X\t艾克斯", "'=A1\t<script>"]
    write_lines(tmp_path / "in", (name for _, name in rows[2:]))
    answers = run("transliterate", folder / "model", "-i", "in")[1]
    assert answers.splitlines() == [answer for answer, _ in rows[2:]]
    assert "model-old-1" in run(*command, "--set", "jscm.order=3")[2]
    assert run(*command, "--set", "systems=jcsm")[::2] == (
        2,
        "jaxmt: There is no system 'jcsm'; did you mean 'jscm'?\n",
    )


def test_transliterate_keeps_lines_in_step_without_jax(smoke):
    script = "import atexit, sys; atexit.register(lambda: print('jax' in sys.modules))\n"
    script += "from jaxmt.cli.app import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", script, "transliterate", smoke / "model"],
        input="博库顿\r\n\n😀\n里马克斯",
        capture_output=True,
        encoding="utf-8",
    )
    assert result.stdout.splitlines() == ["Bokuton", "", "", "Rimax", "False"]
    assert "line 3 ('😀'). The name holds a digit or a symbol" in result.stderr


def test_a_models_rows_score_as_the_model_does(smoke, run, tmp_path):
    pairs = dict(generate_names(2100, seed=1))
    write_lines(tmp_path / "in", pairs)
    write_lines(tmp_path / "ref.tsv", map("\t".join, pairs.items()))
    assert (
        run(
            "transliterate",
            smoke / "model",
            "-i",
            "in",
            "-o",
            "rows",
            "--nbest",
            10,
            "--no-look-up",
        )[0]
        == 0
    )

    out = run("evaluate", "rows", "--model", smoke, "--ref", "ref.tsv", "--json")[1]

    rows, model = json.loads(out)
    assert rows["test_sets"] == model["test_sets"]
    assert 0.5 < model["acc"] < model["mrr"]
    assert run("transliterate", smoke / "model", "-i", "in", "-o", "in")[0] == 2


LIST = "smith\t史密斯\nreed\t里德\nSmith\t史密思\nkate\t凯特"
RESULTS = """<TransliterationTaskResults>
<Name><SourceName>REED</SourceName><TargetName ID="1">里得</TargetName></Name>
<Name><SourceName>SMITH</SourceName><TargetName ID="1">史密思</TargetName></Name>
</TransliterationTaskResults>"""


@pytest.mark.parametrize(
    ("answers", "references", "options"),
    [
        ("史密思\n里得\n史密思\n", LIST, []),
        ("史密思\n里得\n", LIST, []),
        ("史密思\n里得\n", "English,中文\n" + LIST.replace("\t", ","), []),
        ("1\t1\t-0.1\t史密思\n2\t1\t-0.2\t里得\n3\t1\t0\t", LIST, []),
        ("reed\t里得\nsmith\t史密思", LIST, []),
        (RESULTS, LIST, []),
        (RESULTS.replace("史密思", '"史密思"').replace("SMITH", '" SMITH"'), LIST, []),
        ("史密思\n里得\n", "史密斯\t史密思\n里德\n凯特", ["--names"]),
        ("\n里得\n史密思", LIST, ["--source", "source"]),
    ],
)
def test_answers_in_any_form_score_alike(run, tmp_path, answers, references, options):
    for name, text in {"hyp": answers, "ref": references, "source": "Kate\nReed\nSmith"}.items():
        write_lines(tmp_path / name, [text])

    [scores] = json.loads(run("evaluate", "hyp", "--ref", "ref", "--json", *options)[1])

    expected = {
        "acc": 1 / 3,
        "mean_f": (1 + 1 / 2) / 3,
        "mrr": 1 / 3,
        "map_ref": (1 + 1 / 2) / 2 / 3,
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("answers", "options", "message"),
    [
        ("史密思\n里得", [], "ref has 4 names but hyp has 2"),
        ("史密思\n里得\n凯特", ["--ter"], "--ter is for sentences"),
        ("史密思\n里得\n凯特", ["--baseline", "other"], "the names are hyp"),
        ("jones\t琼斯", [], "none of the names"),
    ],
)
def test_answers_that_do_not_match_are_refused(run, tmp_path, answers, options, message):
    write_lines(tmp_path / "hyp", [answers])
    write_lines(tmp_path / "ref", [LIST])
    status, _, error = run("evaluate", "hyp", "--ref", "ref", *options)
    assert status == 2
    assert message in error


def test_a_piped_table_is_scored_by_its_answers_and_not_its_names(run, tmp_path, monkeypatch):
    write_lines(tmp_path / "ref", [LIST])
    rows = "smith\t史密思\nreed\t里得\nkate\t"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(rows.encode())))
    [scores] = json.loads(run("evaluate", "--ref", "ref", "--json")[1])
    assert scores["acc"] == pytest.approx(1 / 3)


def test_names_get_the_groups_tests_and_tables_of_sentences(run, tmp_path):
    outputs = {"s1": "史密思\n里得\n凯", "s2": "史密思\n里德\n凯", "best": "史密斯\n里德\n凯特"}
    for name, text in (outputs | {"ref": LIST}).items():
        write_lines(tmp_path / name, [text])
    options = "--group", "seeds=s?", "--baseline", "seeds", "--significance", "--report", "out"

    *_, best = json.loads(run("evaluate", *outputs, "--ref", "ref", "--json", *options)[1])

    assert best["acc_gain"] == pytest.approx(1 - (1 / 3 + 2 / 3) / 2)
    assert best["acc_p_value"] >= 1 / 4  # it differs on two names
    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert results["groups"]["seeds"]["mean"]["acc"] == pytest.approx(1 / 2)
    assert "ACC" in (tmp_path / "out/tables/scores.tex").read_text("utf-8")
    assert "BLEU" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_model_is_scored_without_look_up_and_its_listed_names_are_counted(run, tmp_path):
    pairs = [pair[::-1] for pair in generate_names(300)]
    irregular = [("Bokuton", "金"), ("Rimax", "王")]  # which only look-up gets right
    listed = {name.lower(): [answer] for name, answer in irregular}
    replace(train_transliterator(pairs), listed=listed).save(tmp_path / "model")
    write_lines(tmp_path / "ref.tsv", map("\t".join, [*irregular, ("Bokurima", "博库里马")]))

    [scores] = json.loads(run("evaluate", "--model", "model", "--ref", "ref.tsv", "--json")[1])

    assert (scores["acc"], scores["acc_unseen"]) == (pytest.approx(1 / 3), 1)
    assert scores["facts"] == {"listed names": 2}


def test_the_command_writes_pinyin_and_titles(smoke, run, tmp_path):
    write_lines(tmp_path / "in", ["王伟", "博库顿先生"])
    assert run("transliterate", smoke / "model", "-i", "in")[1] == "Wang Wei\nMr. Bokuton\n"
