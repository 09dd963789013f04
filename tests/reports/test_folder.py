import base64
import hashlib
import json
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from lxml import html

from jaxmt.errors import UserError
from jaxmt.metrics.evaluation import SystemOutput, TestSet, evaluate
from jaxmt.metrics.trace import Trace
from jaxmt.reports import figures
from jaxmt.reports.folder import write_report
from jaxmt.reports.plots import Plot, attention_plot
from jaxmt.reports.tables import Cell, Column, Table

NASTY = r'"><script>alert(1)</script> $\broken{$'
REFERENCES = ["the cat sat on the mat", NASTY]
TEST_SET = TestSet(NASTY, [REFERENCES], ["猫坐在垫子上", NASTY])
TRACE = Trace(["猫", NASTY], ["cat", NASTY], np.eye(2), np.array([[0.2, 0.8], [0.4, 0.6]]))
PLAIN = SystemOutput("plain", {NASTY: ["the dog sat on the mat", "no"]})
FUSED = SystemOutput(
    NASTY,
    {NASTY: REFERENCES},
    facts={NASTY: NASTY, "parameters": np.int64(1_234_567)},
    section=NASTY,
    group=NASTY,
    provenance={"config": {NASTY: NASTY}, "seed": 7, "loss": float("nan")},
    curve=[{"step": 1, "loss": 3.0}, {"step": 2, "loss": 2.0}, {"step": 2, "dev_loss": 2.5}],
    traces=[TRACE],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    evaluation = evaluate([PLAIN, FUSED], [TEST_SET], baseline=["plain"], significance=True)
    extras = [Table("Probe", [Column("radical", [Cell("氵")])]), Plot("Bitmaps", "data:,")]
    write_report(evaluation, directory, NASTY, extras={"Glyphs": extras})
    return directory


@pytest.fixture(scope="module")
def page(folder):
    return html.parse(folder / "report.html").getroot()


def test_users_text_stays_text_and_the_page_needs_no_other_file(page):
    assert page.findtext(".//h1") == NASTY
    assert not page.xpath("//script | //link")
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))
    assert {f"#{anchor}" for anchor in page.xpath("//@id")} == set(page.xpath("//@href"))


def test_the_page_shows_every_part(page):
    captions = [caption.removeprefix(f"{NASTY}: ") for caption in page.xpath("//img/@alt")]
    cells = page.xpath("//td/text()")

    assert {"training loss", "dev loss", "Bitmaps"} <= set(captions)
    assert {"100.00", "1,234,567", "0.300", "0.700", "氵"} <= set(cells)
    assert {"cat", "dog"} <= set(page.xpath("//mark/text()"))
    assert "7" in page.xpath("//tr[th='seed']//code/text()")


def test_results_are_strict_json_that_traces_each_figure(folder):
    results = json.loads((folder / "results.json").read_bytes(), parse_constant=pytest.fail)

    plain, fused = results["systems"]
    assert fused["bleu_gain"] == pytest.approx(100 - plain["bleu"])
    assert fused["provenance"] == {"config": {NASTY: NASTY}, "seed": 7, "loss": None}
    saved = "".join(f"{line}\n" for line in REFERENCES).encode()
    assert results["test_sets"][0]["references_sha256"] == hashlib.sha256(saved).hexdigest()


def test_plots_draw_chinese_with_glyphs_of_their_own():
    def drawn(character):
        url = attention_plot(Trace([character], ["a"], np.ones((1, 1))))
        svg = base64.b64decode(url.partition(",")[2])
        return {path.get("d") for path in html.fromstring(svg).xpath("//defs/path")}

    assert drawn("猫") != drawn("狗")
    assert b"LastResort" not in base64.b64decode(attention_plot(TRACE).partition(",")[2])


def test_a_new_report_removes_its_forerunners_tables_and_no_others(tmp_path):
    write_report(evaluate([FUSED], [TEST_SET]), tmp_path, "first")
    assert (tmp_path / "tables/seeds.tex").exists()
    (tmp_path / "tables/ter.tex").write_text("the author's own")

    write_report(evaluate([PLAIN], [TEST_SET]), tmp_path, "second")

    assert {path.stem for path in tmp_path.glob("tables/*.tex")} == {
        "scores",
        "orders",
        "length",
        "ter",
    }


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(UserError, match=r"Cannot write .*file"):
        write_report(evaluate([PLAIN], [TEST_SET]), tmp_path / "file", "title")


def test_each_system_has_one_colour_of_its_own_in_every_plot():
    curve = [{"step": 1, "loss": 3.0}, {"step": 2, "loss": 2.0}]
    systems = [replace(PLAIN, name=f"s{i}", section=f"part {i}", curve=curve) for i in range(25)]
    evaluation = evaluate(systems, [TEST_SET])

    def colours(plots):
        images = (base64.b64decode(plot.image.partition(",")[2]).decode() for plot in plots)
        return [set(re.findall(r"stroke: (#\w+); stroke-width: 1.3", svg)) for svg in images]

    curves = colours(figures.learning_curves(evaluation))
    assert len(set.union(*curves)) == 25
    assert colours(islice(figures.length_plots(evaluation, TEST_SET), 3)) == curves[:3]


def test_the_page_tests_the_winner_against_the_runner_up(page):
    assert "leads the runner-up, plain, by" in page.text_content()


def test_a_report_of_names_explains_only_its_own_columns_and_bolds_only_winners(tmp_path):
    names = TestSet.from_names("t", {"Smith": ["史密斯"], "Reed": ["里德"]})
    answers = {"good": [["史密斯"], ["里德"]], "poor": [["史密思", "史密斯"], ["里德"]]}
    systems = [SystemOutput.from_lists(k, {"t": v}, section=k) for k, v in answers.items()]

    write_report(evaluate(systems, [names]), tmp_path, "names")

    page = html.parse(tmp_path / "report.html").getroot()
    assert set(page.xpath("//tr[td[contains(@class, 'best')]]/td[1]/text()")) == {"good"}
    assert not re.search("gain|±|unseen|BLEU", page.find("body").text_content())
