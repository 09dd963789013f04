import gzip
import lzma

import pytest

from jaxmt.errors import UserError
from jaxmt.io.files import MAX_LINE_CHARACTERS, read_lines
from jaxmt.io.parallel import iter_aligned
from jaxmt.io.writing import write_lines

CHINESE = ["我喜欢学习中文。", "", "今天天气很好，我们去公园吧！"]


@pytest.mark.parametrize(
    ("lines", "encoding"),
    [
        (CHINESE, "utf-8"),
        (CHINESE, "utf-8-sig"),
        (CHINESE, "utf-16"),
        (CHINESE, "gb18030"),
        (["我喜歡學習中文。", "今天天氣很好，我們去公園吧！"], "big5"),
        (["這本書要€5。", "今天天氣很好，我們去公園吧！"], "cp950"),
        (["我哋聽日去邊度食飯呀？", "今天天氣很好，我們去公園吧！"], "big5hkscs"),
        (["It’s fine."], "cp950"),
        (CHINESE, "utf-16-le"),
        (CHINESE, "utf-16-be"),
        (["José", "An α of 5°"], "utf-8"),
        (["She said “no” at the café.", "It’s José’s."], "cp1252"),
        (["She said “no” at the café.", "It’s José’s."], "gb18030"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress)]
)
def test_every_way_of_saving_gives_the_same_lines(tmp_path, lines, encoding, ending, suffix, pack):
    path = tmp_path / f"我的 语料.txt{suffix}"
    path.write_bytes(pack(ending.join(lines).encode(encoding)))
    assert read_lines(path) == lines


@pytest.mark.parametrize("inside", ["\r", "\u2028", "\x85", "\f"])
def test_only_a_line_feed_ends_a_line(tmp_path, inside):
    (tmp_path / "a").write_bytes(f"你好{inside}世界\n".encode())
    assert read_lines(tmp_path / "a") == [f"你好{inside}世界"]


@pytest.mark.parametrize("quote", [b"\xe2\x80", b"\xe2\x99", b"\x80\x99", b"\xe2?\x99"])
def test_one_damaged_quotation_mark_does_not_pass_for_cp1252(tmp_path, quote):
    (tmp_path / "a").write_bytes(b"I know that it" + quote + b"s not the end of the world.\n")
    with pytest.raises(UserError, match="damaged"):
        read_lines(tmp_path / "a")


def test_a_damaged_byte_is_refused_with_its_line(tmp_path):
    clean = "\n".join(CHINESE).encode()
    (tmp_path / "a.zh").write_bytes(clean[:-8] + b"\xff" + clean[-7:])
    with pytest.raises(UserError, match=r"a\.zh, line 3, is not valid utf-8"):
        read_lines(tmp_path / "a.zh")


def test_a_truncated_archive_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"hello\n" * 100)[:-10])
    with pytest.raises(UserError, match=r"Cannot read .*a\.gz"):
        read_lines(tmp_path / "a.gz")


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "a").write_text("fine\n" + "x" * (MAX_LINE_CHARACTERS + 1))
    with pytest.raises(UserError, match="line 2, is over"):
        read_lines(tmp_path / "a")


def test_unequal_files_are_refused_with_both_names_and_counts(tmp_path):
    write_lines(tmp_path / "a", "123")
    write_lines(tmp_path / "b", "12")
    with pytest.raises(UserError, match=r"a has 3 lines but .*b has 2"):
        list(iter_aligned([tmp_path / "a", tmp_path / "b"]))


def test_blank_lines_past_the_other_files_end_are_no_mismatch(tmp_path):
    write_lines(tmp_path / "a", ["", "1", "", " "])
    write_lines(tmp_path / "b", ["2", "3"])
    assert list(iter_aligned([tmp_path / "a", tmp_path / "b"])) == [("", "2"), ("1", "3")]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def failing():
        yield "new"
        raise UserError("stop")

    write_lines(tmp_path / "out", ["old"])
    with pytest.raises(UserError):
        write_lines(tmp_path / "out", failing())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old\n")]


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "cp1252"])
def test_a_long_start_in_ascii_does_not_settle_the_encoding(tmp_path, encoding):
    last = "It’s José’s café." if encoding == "cp1252" else "今天天气很好，我们去公园吧！"
    (tmp_path / "a").write_bytes(("Plain words.\n" * 50_000 + last).encode(encoding))
    assert read_lines(tmp_path / "a")[-2:] == ["Plain words.", last]


@pytest.mark.parametrize(
    "damaged",
    [
        b"It\xe2\x80s late.",
        b"It\xe2?\x99s late.",
        b"It\x80\x99s late.",
        b"The caf\xc3 is shut.",
        b"Late \xff",
    ],
)
def test_damaged_english_does_not_pass_for_another_encoding(tmp_path, damaged):
    (tmp_path / "a").write_bytes("“It’s fine.”\n".encode() + damaged)
    with pytest.raises(UserError, match="line 2, is not valid utf-8"):
        read_lines(tmp_path / "a")


def test_files_of_two_encodings_joined_end_to_end_are_refused(tmp_path):
    parts = "A café.\n".encode("cp1252"), b"Plain words.\n" * 50_000, "A café.\n".encode()
    (tmp_path / "a").write_bytes(b"".join(parts))
    with pytest.raises(UserError, match="mix encodings"):
        read_lines(tmp_path / "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_characters_and_line_ends_may_straddle_the_readers_blocks(tmp_path, encoding):
    lines = [f"这是我们的第{number}行文字。" for number in range(40_000)]
    (tmp_path / "a").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_lines(tmp_path / "a") == lines


def test_an_archive_is_named_as_one(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04\x14\x00\xff")
    with pytest.raises(UserError, match="is not text, but application/zip"):
        read_lines(tmp_path / "a.xlsx")


def test_a_file_that_is_written_again_stays_private(tmp_path):
    (tmp_path / "out").touch(0o600)
    write_lines(tmp_path / "out", ["secret"])
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_gbk_as_windows_writes_it_keeps_its_euro_sign(tmp_path):
    (tmp_path / "a").write_bytes("今天这本书只要".encode("gbk") + b"\x805")
    assert read_lines(tmp_path / "a") == read_lines(tmp_path / "a", "gbk") == ["今天这本书只要€5"]


@pytest.mark.parametrize(
    ("text", "encoding"), [("谢谢", "gbk"), ("谢谢\tthanks", "gbk"), ("谢谢", "utf-16-le")]
)
def test_a_file_too_short_to_judge_is_refused_with_its_likely_encoding(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    with pytest.raises(UserError, match=encoding):
        read_lines(tmp_path / "a")
    assert read_lines(tmp_path / "a", encoding) == [text]


@pytest.mark.parametrize(
    ("line", "encoding"), [(CHINESE[2], "gb18030"), ("今天天氣很好，我們去公園吧！", "cp950")]
)
def test_a_damaged_byte_in_a_legacy_encoding_never_gives_mojibake(tmp_path, line, encoding):
    clean = line.encode(encoding)
    (tmp_path / "a").write_bytes(b"\n".join([clean, clean[:-1], clean]))
    with pytest.raises(UserError, match="damaged"):
        read_lines(tmp_path / "a")


def test_utf8_is_read_as_such_beside_files_whose_encoding_is_given(tmp_path):
    write_lines(tmp_path / "a", CHINESE)
    assert read_lines(tmp_path / "a", "gbk") == CHINESE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("오늘 날씨가 정말 좋습니다. 공원에 갑시다.", "cp949"),
        ("今日はとても天気がいいですね。", "euc_jis_2004"),
    ],
)
def test_korean_and_japanese_do_not_pass_for_chinese(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    with pytest.raises(UserError, match=f"--encoding {encoding}"):
        read_lines(tmp_path / "a")


@pytest.mark.parametrize("end", [b"", b"a\n"])
@pytest.mark.parametrize("count", [3, 600_000])
def test_lines_that_end_in_a_carriage_return_are_named_as_the_cause(tmp_path, count, end):
    (tmp_path / "a").write_bytes(b"a\r" * count + end)
    with pytest.raises(UserError, match="end in a carriage return"):
        read_lines(tmp_path / "a")
