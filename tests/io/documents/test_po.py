import polib
import pytest

from jaxmt.io.documents.placeholders import keeps_placeholders
from tests.io.documents.stand_ins import from_table, given, translated
from tests.io.documents.structure import msgfmt_errors


def entry(msgid, *flags, **fields):
    return f"{polib.POEntry(msgid=msgid, flags=list(flags), **fields)}\n"


def translations(text):
    assert msgfmt_errors(text) == ""
    return [(each.msgstr_plural or each.msgstr, each.fuzzy) for each in polib.pofile(text)]


def test_only_empty_entries_change_and_they_become_fuzzy():
    kept = (
        'msgid ""\nmsgstr "Language: zh_CN\\nContent-Type: text/plain; charset=utf-8\\n"\n\n'
        '#odd comment\nmsgid   "Done"\nmsgstr ""\n"完"\n"成"\n\n'
        '#, fuzzy\nmsgid "Unsure"\nmsgstr "不确定"\n\n'
    )
    new = '#| msgid "Old"\nmsgctxt "verb"\nmsgid "Open"\nmsgstr ""\n# The end\n'
    expected = '#, fuzzy\n#| msgid "Old"\nmsgctxt "verb"\nmsgid "Open"\nmsgstr "OPEN"\n# The end\n'
    assert translated(kept + new, "po") == kept + expected


@pytest.mark.parametrize(
    ("target", "forms"), [("zh", {0: "%d FILES"}), ("en", {0: "%d FILE", 1: "%d FILES"})]
)
def test_a_plural_gets_as_many_forms_as_the_target_language_has(target, forms):
    text = entry("%d file", "c-format", msgid_plural="%d files", msgstr_plural={0: "", 1: ""})
    assert translations(translated(text, "po", target=target)) == [(forms, True)]


def test_escapes_and_line_feeds_at_the_edges_survive():
    text = 'msgid "\\nSay \\"hi\\"\\t\\\\ now\\a\\033 \u2028ok\\n"\nmsgstr ""\n'
    assert given(text, "po") == ['Say "hi"\t\\ now\a\x1b \u2028ok']
    assert msgfmt_errors(translated(text, "po")) == ""


@pytest.mark.parametrize(
    ("label", "model", "expected"),
    [
        ("_File", {"File": "文件"}, "文件(_F)"),
        ("Save _As...", {"Save As...": "另存为..."}, "另存为(_A)..."),
        ("Pre_view:", {"Preview:": "预览："}, "预览(_V)："),
        ("E&xit", {"Exit": "退出"}, "退出(&X)"),
        ("保存(_S)", {"保存": "Save"}, "_Save"),
        ("退出(&Q)", {"退出": "Exit"}, "Exit(&Q)"),
        ("Set GDK_DEBUG", {"Set GDK_DEBUG": "设置 GDK_DEBUG"}, "设置 GDK_DEBUG"),
        ("Cut & paste", {"Cut & paste": "剪切和粘贴"}, "剪切和粘贴"),
        ("no file_name", {"no file_name": "没有 file_name"}, "没有 file_name"),
    ],
)
def test_an_accelerator_is_kept_from_the_model_and_put_back(label, model, expected):
    text = entry(label) + entry("_Quit", msgstr="x") + entry("&Help", msgstr="x")
    assert translations(translated(text, "po", from_table(model)))[0] == (expected, True)


@pytest.mark.parametrize(
    ("source", "translation", "format"),
    [
        ("%u of %s", "%2$s 的 %1$u", "c"),
        ("%u of %s", "%s 的 %u", "c"),
        ("%u of %s", "%2$s 的 %u", "c"),
        ("%u of %s", "%u 的", "c"),
        ("%*f of %s", "%3$s 的 %2$*1$f", "c"),
        ("%*f of %s", "%3$s 的 %1$*2$f", "c"),
        ("%s: half", "%s：50%", "c"),
        ("%d%% done", "完成 %d%%", "c"),
        ("%d of %s", "%2$s 的 %1$d", "python"),
        ("%(n)d of %(all)s", "%(all)s 的 %(n)d", "python"),
        ("{a} of {b}", "{b} 的 {a}", "python-brace"),
        ("{a} of {b}", "{b} 的 {c}", "python-brace"),
        ("%1 of %2", "%2的%1", "qt"),
        ("%1 of %2", "%2的", "qt"),
        ("$a of $b", "$b 的 $a", "sh"),
        ("$a of $b", "$b 的 $ax", "sh"),
    ],
)
def test_placeholders_are_judged_as_msgfmt_judges_them(source, translation, format):
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    errors = msgfmt_errors(header + entry(source, f"{format}-format", msgstr=translation))
    assert keeps_placeholders(source, translation, [format]) == (not errors)


def test_arguments_that_python_cannot_renumber_keep_their_order():
    model = from_table({"%d files in %s": "%2$s 中的 %1$d 个文件", "files in": "个文件在"})
    text = translated(entry("%d files in %s", "python-format"), "po", model)
    assert translations(text) == [("%d 个文件在 %s", True)]


def test_sphinx_markup_is_kept_and_spaced_and_code_is_copied():
    place = {"occurrences": [("guide.rst", "1")]}
    text = entry("Call :func:`print` *twice*::", **place) + entry(">>> a\nb c", **place)
    model = from_table({"Call <x1/> <g2>twice</g2>": "调用<x1/>函数<g2>两次</g2>吧"})
    assert translations(translated(text, "po", model)) == [
        ("调用 :func:`print` 函数 *两次* 吧::", True),
        (">>> a\nb c", True),
    ]


def test_gettexts_rarer_syntax_is_read_and_messages_for_programs_are_left():
    text = 'domain "x"\nmsgid "caf\\303\\251 " "open"\nmsgstr "" # todo\n\n'
    output = translated(text + entry("translator-credits") + entry("default:LTR"), "po")
    assert 'msgstr "CAFé OPEN" # todo\n' in output
    assert output.count("fuzzy") == 1


def test_a_catalogue_of_another_language_is_pointed_out(capsys):
    translated('msgid ""\nmsgstr "Language: de\\n"\n\n' + entry("Open"), "po")
    assert "marked as de, but the model wrote zh" in capsys.readouterr().err
