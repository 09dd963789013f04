from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

import jaxmt
from jaxmt.inference.decoder import Decoder
from jaxmt.terms.memory import Memory
from tests import tiny


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Open file", "打开文件"),
        ("\t Open\u00a0 file\n", "\t 打开文件\n"),
        ("open file", None),
        ("Open file.", None),
        ("Usage:\nrun", "用法：\n  运行"),
        ("Usage: run", "用法： 运行"),
        ("Quit", None),
        ("", None),
    ],
)
def test_only_white_space_may_differ_and_a_line_stays_one_line(line, expected):
    pairs = [("Open file", "开档"), *[("Open file", "打开文件")] * 2, ("Quit", " ")]
    assert Memory([*pairs, ("Usage:\n  run\n", "用法：\n  运行\n")]).get(line) == expected


def test_a_match_never_reaches_the_model_in_any_interface(command, tmp_path, monkeypatch):
    searched = []

    def search(self, encoded, *arguments):
        searched.append(len(encoded[0]))
        return original(self, encoded, *arguments)

    original = Decoder.search
    monkeypatch.setattr(Decoder, "search", search)
    replace(tiny.model(), source_limit=15).save(model := tmp_path / "model")
    (memory := tmp_path / "memory.txt").write_bytes("7^Café^a b\n8^Tea^c".encode("cp1252"))
    (tmp_path / "in").write_bytes(b"c\n\na b\n")
    told = {"memory": memory, "columns": "3,2", "separator": "^", "encoding": "cp1252"}
    options = [word for key, value in told.items() for word in (f"--{key}", value)]

    assert command("translate", model, "-i", tmp_path / "in", *options).stdout == "Tea\n\nCafé\n"
    assert not any(searched)
    translator = jaxmt.load_translator(model, **told)
    [unaided] = jaxmt.load_translator(model).translate(["d e"])
    assert translator.translate(["a b", "d e", "c"]) == ["Café", unaided, "Tea"]
    assert searched[-1] == 1
    with TestClient(jaxmt.create_app(translator, batch_size=1)) as client:
        answer = client.post("/translate", json={"lines": ["a b"], "nbest": 2, "attention": True})
    assert answer.json()["results"][0]["text"] == "Café"
