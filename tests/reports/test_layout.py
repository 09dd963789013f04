"""Reports in a real browser, on a phone and on paper."""

from dataclasses import replace

import numpy as np
import pytest

from jaxmt.combine.combiner import Combiner
from jaxmt.combine.pool import one_best
from jaxmt.metrics.evaluation import SystemOutput, TestSet, evaluate
from jaxmt.metrics.trace import Trace
from jaxmt.reports import combination
from jaxmt.reports.folder import write_report
from tests.combine.noisy import corrupt, sentences

pytestmark = pytest.mark.slow

PHONE, A4 = 390, 718  # pixels; the paper's are inside margins of 1 cm
TRUTH = sentences(12, 0)
OUTPUTS = {f"a system with a long name {i}": corrupt(TRUTH, i / 10, i) for i in (1, 2, 3)}
TEXT = "td, summary, .note, .network p"


@pytest.fixture(scope="module", params=["run", "names", "combination"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    if request.param == "combination":
        outputs = {name: one_best(lines) for name, lines in OUTPUTS.items()}
        combiner = Combiner.untuned(list(outputs))
        decisions = dict(enumerate(combiner.decide(outputs, 1, range(12)), 1))
        combination.write_report(folder / "report.html", combiner, outputs, TRUTH, decisions)
        return (folder / "report.html").as_uri()
    test_set = TestSet("", [TRUTH], TRUTH, of_names=request.param == "names")
    test_sets = [replace(test_set, name=f"newstest{year}") for year in range(2017, 2023)]
    tokens = TRUTH[0].split()
    systems = [
        SystemOutput(
            name,
            {each.name: lines for each in test_sets},
            facts={"parameters": 12_345_678, "lines/s": 525},
            curve=[{"step": step, "loss": 1 / step, "dev_loss": 2 / step} for step in (1, 2)],
            traces=[Trace(tokens * 2, tokens, np.full((len(tokens), 2 * len(tokens)), 0.5))],
        )
        for name, lines in OUTPUTS.items()
    ]
    evaluation = evaluate(systems, test_sets, baseline=[systems[2].name], significance=True)
    write_report(evaluation, folder, "A report")
    return (folder / "report.html").as_uri()


def measure(browser, selector, expression):
    script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
    values = browser.execute_script(script, selector)
    assert values
    return values


def assert_whole(browser, width):
    assert max(measure(browser, "html", "e.scrollWidth")) <= width
    assert max(measure(browser, TEXT, "e.getBoundingClientRect().right")) <= width
    assert not any(measure(browser, "td", "e.scrollWidth > e.clientWidth + 1"))


@pytest.mark.parametrize("width", [PHONE, 700, 1100])
def test_a_report_is_whole_and_legible_in_any_window(browser, report, width):
    browser.resize(width)
    browser.get(report)
    browser.execute_script("document.querySelectorAll('details').forEach(e => e.open = true)")

    assert_whole(browser, width)
    assert min(measure(browser, ".passage td:nth-child(2)", "e.clientWidth")) > 300
    assert min(measure(browser, "img", "e.width / e.naturalWidth")) == 1


def test_a_printed_report_has_every_column_and_section(browser, report):
    browser.resize(A4)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.get(report)

    assert_whole(browser, A4)
    assert not all(measure(browser, "details", "e.open"))
    assert all(measure(browser, "td:not(:empty), img", "e.checkVisibility()"))
    assert max(measure(browser, "img", "e.getBoundingClientRect().right")) <= A4
