import polib
import pytest

from jaxmt.config.settings import DataConfig
from jaxmt.data.corpus import Corpus
from jaxmt.data.generated import generate_pairs
from jaxmt.errors import UserError
from jaxmt.io.bitext import open_bitext

PO = r"""msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\nLanguage: zh_CN\n"

msgid "_Open"
msgstr "打开(_O)"

msgid "one file"
msgid_plural "%d files"
msgstr[0] "%d 个文件"

msgctxt "help"
msgid "Usage:\n  run\n"
msgstr "用法：\n  运行\n"

#, fuzzy
msgid "Close"
msgstr "关"

msgid "Quit"
msgstr ""

msgid "translator-credits"
msgstr "某人"

#~ msgid "Old"
#~ msgstr "旧"
"""
PAIRS = {("Open", "打开"), ("one file", "%d 个文件"), ("%d files", "%d 个文件")}
PAIRS |= {("Usage: run", "用法： 运行")}
XLIFF = """<xliff version="1.2"><file source-language="en-US" target-language="zh-CN"><body>
<trans-unit id="1"><source><g id="7">Save</g> it</source><target><g id="7">保存</g>它</target>
</trans-unit>
<trans-unit id="2"><source>Quit</source></trans-unit>
<trans-unit id="3"><source>Close</source><target state="needs-review-translation">关</target>
</trans-unit></body></file></xliff>"""


def pairs(path, *languages):
    return {(each.source, *each.targets) for each in open_bitext(path, *languages).entries}


@pytest.mark.parametrize("name", ["app.po", "unnamed.po", "app.mo"])
def test_a_catalogue_gives_its_finished_messages_in_either_direction(tmp_path, name):
    text = PO.replace(r"Language: zh_CN\n", "") if name == "unnamed.po" else PO
    (tmp_path / name).write_bytes(polib.pofile(PO).to_binary() if ".mo" in name else text.encode())
    assert pairs(tmp_path / name, "en", "zh") == PAIRS
    assert pairs(tmp_path / name, "zh", "en") == {pair[::-1] for pair in PAIRS}


def test_a_folder_gives_the_messages_of_its_language_and_script_once(tmp_path):
    other = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "Book"\nmsgstr "{}"\n'
    (tmp_path / "deep").mkdir()
    files = {"a.po": PO, "deep/b.xlf": XLIFF, "tw.po": other.format("zh_TW", "書")}
    for name, text in (files | {"de.po": other.format("de", "Buch")}).items():
        (tmp_path / name).write_bytes(text.encode())
    polib.pofile(PO).save_as_mofile(str(tmp_path / "a.mo"))

    found = [(each.source, *each.targets) for each in open_bitext(tmp_path, "en", "zh").entries]

    assert sorted(found) == sorted([*PAIRS, ("<g1>Save</g1> it", "<g1>保存</g1>它")])
    assert pairs(tmp_path, "en", "zh-Hant") == {("Book", "書")}
    with pytest.raises(UserError, match="no unit in both en and fr"):
        pairs(tmp_path, "en", "fr")


@pytest.mark.parametrize("length", [0, 10, 60])
def test_a_truncated_mo_file_is_refused(tmp_path, length):
    (tmp_path / "a.mo").write_bytes(polib.pofile(PO).to_binary()[:length])
    with pytest.raises(UserError, match=r"a\.mo"):
        pairs(tmp_path / "a.mo", "en", "zh")


def test_a_folder_of_catalogues_is_split_as_one_file_and_hashed_whole(tmp_path):
    messages = {en: zh for zh, en in generate_pairs(200)}
    entries = [f'msgid "{en}"\nmsgstr "{zh}"\n\n' for en, zh in messages.items()]
    for name, part in {"a.po": entries[:100], "b.po": entries[100:]}.items():
        (tmp_path / name).write_bytes("".join(part).encode())
    corpus = Corpus.find(DataConfig(str(tmp_path), "en", "zh"))

    sets = [list(corpus.pairs(name)) for name in ("train", "dev", "test")]

    assert all(sets)
    assert sorted(pair for each in sets for pair in each) == sorted(messages.items())
    digest = corpus.digest(["train"])
    (tmp_path / "b.po").write_bytes("".join(entries[101:]).encode())
    assert corpus.digest(["train"]) != digest
