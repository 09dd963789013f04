import csv
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt
from rich.cells import cell_len

from jaxmt.reports.formats import as_csv, as_latex, as_markdown
from jaxmt.reports.tables import Cell, Column, Table
from jaxmt.reports.terminal import as_text

PIECES = [*'a中\\|*_`[]()<>&$#%{}~^=+-@;",!', "<script>", "&amp;", "[a](b)", "a b", "http://a.b"]
NAME = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


def table_of(name):
    columns = [Column(name, [Cell(name)]), Column("gain", [Cell("-1.50", -1.504)])]
    return Table(name, columns, [name], [name])


@given(NAME)
def test_markdown_renders_any_name_as_itself(name):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    page = html.fromstring(parser.render(as_markdown(table_of(name))))

    texts = [element.text_content() for element in page.iter("p", "th", "td")]
    assert texts == [name, name, "gain", name, "", name, "-1.50", name]


@given(NAME)
@example("=SUM(A1)")
@example("\t=1")
@example("a;=1")
def test_no_csv_cell_starts_a_formula_but_numbers_stay_numbers(name):
    lines = as_csv(table_of(name)).removeprefix("\ufeff").split("\n")

    *texts, number = next(csv.reader(lines[1:]))
    assert [text.replace("'", "") for text in texts] == [name.replace("\t", " ")] * 2
    assert float(number) == -1.504
    for delimiter in ",;":
        cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if re.match(r"\s*[=+@-](?!1.504)", cell)]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("a_1 & 5% $x^2$ #", r"a\_1 \& 5\% \$x\textasciicircum{}2\$ \#"),
        ("[1]\n<b>", r"{[}1{]} \textless{}b\textgreater{}"),
    ],
)
def test_latex_escapes_a_name_wherever_it_stands(name, escaped):
    latex = as_latex(table_of(name))

    assert latex.count(escaped) == 5
    assert f"{escaped} & $-$1.50 \\\\" in latex


def test_a_wide_table_is_folded_to_the_terminal_with_its_columns_aligned(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    numbers = [Column(f"column {i}", [Cell(f"{i}.25", i), Cell(f"{i}.75", i)]) for i in range(20)]
    names = Column("System", [Cell("融合模型"), Cell("[red]\x1b[2J")])

    text = as_text(Table("Scores", [names, *numbers]))

    assert re.findall(r"(\d+)\.25", text) == [str(i) for i in range(20)]
    assert "[red] [2J" in text
    for grid in text.split("\n\n")[1:]:
        [width] = {cell_len(line) for line in grid.split("\n")}
        assert width <= 80
