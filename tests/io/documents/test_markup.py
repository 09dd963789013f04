"""Markdown and HTML."""

from pathlib import Path

import pytest
from hypothesis import given as for_any
from hypothesis import settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.io.documents.stand_ins import chinese_like, from_table, given, translated
from tests.io.documents.structure import of_markdown

SAMPLES = Path(__file__).with_name("samples")


def test_a_page_gives_its_prose_and_nothing_else():
    assert given((SAMPLES / "page.html").read_text("utf-8"), "html") == [
        *("A small page", "Our page", "Help", "Home", "Support", "A cat"),
        "Press <g1>Save</g1> & run <x2/> to see <x3/> now.",
        *("Next line", "One", "Two, by <x1/>", "Your name"),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p>See <img alt='a cat' src=cat> it", "<p>SEE <img alt='A CAT' src=cat> IT"),
        ("<a title=help href=help>go</a>", '<a title="HELP" href=help>GO</a>'),
        (
            "<div translate=no>a<b translate=yes>b</b>c</div>d",
            "<div translate=no>a<b translate=yes>B</b>c</div>D",
        ),
        ("<p translate=no><img alt=cat>a<p>b", "<p translate=no><img alt=cat>a<p>B"),
        (
            "a<span translate=no>b<div>c</div>d</span>e",
            "A<span translate=no>b<div>c</div>d</span>E",
        ),
        ("<b>a<p>b</b> c", "<b>A<p>B</b> C"),
        ("<option>a<option value=1>b", "<option>a<option value=1>B"),
        ("a {{ user }} b {% if c %}d", "A {{ user }} B {% if c %}D"),
        ("a <?php echo b ?> c <![if d]>", "A <?php echo b ?> C <![if d]>"),
        ("a &lt;&amp; b&nbsp;c", "A &lt;&amp; B\xa0C"),
        ("<html lang=en><meta charset=gbk>a", '<html lang="zh"><meta charset=utf-8>A'),
        (
            "a <?php if ($b->c) { echo d; } ?> e <%= f.g %>",
            "A <?php if ($b->c) { echo d; } ?> E <%= f.g %>",
        ),
        (
            'a {{ f({"b": c}) }} {# d #} <![CDATA[ e > f ]]>',
            'A {{ f({"b": c}) }} {# d #} <![CDATA[ e > f ]]>',
        ),
        ('<img alt="a <?= f("b") ?>">', '<img alt="A <?= f("b") ?>">'),
        ("<p>a <code>b<p>c", "<p>A <code>b<p>C"),
        (
            '<script>"<meta charset=gbk>"</script><p lang=en>a',
            '<script>"<meta charset=gbk>"</script><p lang="zh">A',
        ),
        ("<html>a", "\ufeff<html>A"),
    ],
)
def test_html(source, expected):
    assert translated(source, "html") == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## a b ##\n\nc\n===", "## A B ##\n\nC\n==="),
        ("> - a\n>   b `c\n>   d` e", "> - A B `c\n>   d` E"),
        ("a  \nb\\\nc", "A  \nB\\\nC"),
        ('[a](b "c") ![d](e) <http://f.org>', '[A](b "C") ![D](e) <http://f.org>'),
        (
            "[a] and [b][] or [c][a]\n\n[a]: x 'y'\n[b]: z",
            "[A][a] AND [B][b] OR [C][a]\n\n[a]: x 'Y'\n[b]: z",
        ),
        ("[![a](b)](c)", "[![A](b)](c)"),
        ("a[^n]\n\n[^n]: n b", "A[^n]\n\n[^n]: N B"),
        ("a | a\n-|-\na \\| b | `c`", "A | A\n-|-\nA &#124; B | `c`"),
        ("    code\n\n~~~\ncode\n~~~\n$$\nx\n$$\na", "    code\n\n~~~\ncode\n~~~\n$$\nx\n$$\nA"),
        ("---\ntitle: a\n---\nb", "---\ntitle: a\n---\nB"),
        ("+++\ntitle = 'a'\n+++\n\nb", "+++\ntitle = 'a'\n+++\n\nB"),
        ("# a[[b c]]\n# d {#e}", "# A[[b c]]\n# D {#e}"),
        (
            "{% highlight c %}\na\n\n  b\n{% endhighlight %}\nc",
            "{% highlight c %}\na\n\n  b\n{% endhighlight %}\nC",
        ),
        ("::: a.b\n    c:\n      d: e\n\nf", "::: a.b\n    c:\n      d: e\n\nF"),
        (
            '!!! note "a"\n    b\n\n    c\n\n??? tip\n    d',
            '!!! note "A"\n    B\n\n    C\n\n??? tip\n    D',
        ),
        ('=== "a b"\n\n    c', '=== "A B"\n\n    C'),
        ('--8<-- "a.md"\n\n(b)=\n# c\n\n*[d]: e', '--8<-- "a.md"\n\n(b)=\n# C\n\n*[d]: e'),
        ("a\n:   b {ref}`c`", "A\n:   B {ref}`c`"),
        ("Title: a\nSlug: b\n\nc", "Title: a\nSlug: b\n\nC"),
        (":::tip\na\n:::", ":::tip\nA\n:::"),
        (
            "import A from 'a'\n\n<Tip b={{c: 1}}\n\n d='e'>\n*f*\n</Tip>",
            "import A from 'a'\n\n<Tip b={{c: 1}}\n\n d='e'>\n*F*\n</Tip>",
        ),
        ("a <code>b</code> <em>c</em> :smile:", "A <code>b</code> <em>C</em> :smile:"),
        ("a <code> b\n\nc", "A <code> b\n\nC"),
        ("(see https://a.org/b_c) d", "(SEE https://a.org/b_c) D"),
        ("1\\. snake_case \\*a\\*", "1\\. SNAKE_CASE \\*A\\*"),
        (
            "<!-- a -->\n\n<details><summary>b</summary>\n\nc",
            "<!-- a -->\n\n<details><summary>B</summary>\n\nC",
        ),
    ],
)
def test_markdown(source, expected):
    assert translated(source, "markdown") == expected


@pytest.mark.parametrize(
    ("source", "translation", "rendered"),
    [
        ("**Note:** stop", "<g1>注意：</g1>停", "<strong>注意：</strong> 停"),
        ("an _odd_ one", "一个<g1>怪</g1>的", "一个 <em>怪</em> 的"),
        ("`a` and `b`", "和<x1/><x2/>", "和<code>a</code> <code>b</code>"),
        ("a *b* c", "x<g1> y </g1>z", "x <em>y</em> z"),
        ("a [b](c) d", "x!<g1>y</g1>(z)", 'x!<a href="c">y</a>(z)'),
    ],
)
def test_markup_is_still_markup_among_the_translations_words(source, translation, rendered):
    text = translated(source, "markdown", from_table({given(source, "markdown")[0]: translation}))
    assert MarkdownIt().renderInline(text) == rendered


def test_chinese_bold_text_that_commonmark_misses_keeps_its_asterisks():
    model = from_table({"<g1>注意：</g1>请打开。": "<g1>Note:</g1> open it."})
    assert (
        translated("**注意：**请打开。", "markdown", model, "zh", "en") == r"\*\*Note:\*\* open it."
    )


def test_a_link_to_a_heading_that_has_no_id_is_pointed_out(capsys):
    translated("[a](#set-up)\n\n[b](#use)\n\n# Set up!\n\n# Use {#use}", "markdown")
    assert capsys.readouterr().err.endswith("give the heading an id: line 1.\n")


MARKDOWN = [
    *("word", "two words", " ", " ", "\n", "\n\n", "\n> ", "\n- ", "\n# ", "\n    ", "  \n", "\t"),
    *("*", "**", "_", "~~", "`", "[", "](url)", "![", "]", "\\", "&amp;", ".", "|", "\n-|-\n"),
    *("*it*", "**bold**", "`code`", "[link](url)", "![alt](src)", "<b>bold</b>", "<br>"),
]


@settings(max_examples=300)
@for_any(st.lists(st.sampled_from(MARKDOWN), max_size=14).map("".join))
def test_any_markdown_keeps_its_structure(text):
    assert of_markdown(translated(text, "markdown", chinese_like)) == of_markdown(text)
