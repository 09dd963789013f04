import polib

CATALOGUE = 'msgid "我买书。"\nmsgstr ""\n'


def test_a_piped_catalogue_is_recognised(command, smoke_run):
    finished = command("translate", smoke_run, stdin=CATALOGUE, LC_ALL="C")
    assert [(each.msgstr, each.fuzzy) for each in polib.pofile(finished.stdout)] == [
        ("I buy books.", True)
    ]


def test_a_format_that_is_given_wins_over_the_suffix(command, smoke_run, tmp_path):
    (source := tmp_path / "lines.po").write_text("我买书。\n", encoding="utf-8")
    finished = command("translate", smoke_run, "-i", source, "--format", "text")
    assert finished.stdout == "I buy books.\n"


def test_a_refusal_is_one_sentence_and_leaves_the_output_as_it_was(command, smoke_run, tmp_path):
    (output := tmp_path / "output").write_text("earlier")
    for name, text, options, message in [
        ("app.po", f'{CATALOGUE}\nmsgid "cut', [], "app.po, line 4"),
        ("app.po", CATALOGUE, ["--nbest", 2], "--nbest"),
        ("paper.tex", "我买书。", [], "paper.tex is LaTeX"),
    ]:
        (tmp_path / name).write_text(text, encoding="utf-8")
        finished = command("translate", smoke_run, "-i", tmp_path / name, "-o", output, *options)
        assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
        assert message in finished.stderr
        assert output.read_text() == "earlier"
