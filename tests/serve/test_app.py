from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event

import pytest
from fastapi.testclient import TestClient

import jaxmt
from jaxmt.inference.translator import Translator
from jaxmt.search.beam import beam_search
from jaxmt.translit.training import train_transliterator
from tests import tiny

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def translator():
    return Translator([replace(tiny.model(), source_limit=15)])


@pytest.fixture(scope="module")
def client(translator):
    with TestClient(jaxmt.create_app(translator, beam=3, batch_size=2)) as client:
        yield client


def test_http_gives_what_python_gives_and_compiles_no_search_after_starting(client, translator):
    lines, compiled = ["a b c", "", "d " * 40, "h"], beam_search._cache_size()
    request = {"lines": lines, "nbest": 3, "attention": True}
    results = client.post("/translate", json=request).json()["results"]
    assert beam_search._cache_size() == compiled
    expected = translator.nbest(lines, 3, beam=3, batch_size=2)
    for result, candidates in zip(results, expected, strict=True):
        assert [(c["text"], c["score"]) for c in (result, *result["alternatives"])] == candidates
    [drawn] = results[0]["attention"]
    assert (drawn["source"], drawn["target"][:-1]) == ([*"abc", "</s>"], results[0]["text"].split())
    assert [*map(sum, drawn["weights"])] == pytest.approx([1] * len(drawn["target"]), abs=0.01)
    assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b'{"lines": "a"}', 422, "lines: Input should be a valid array"),
        (b'{"lines": ["a"], "bean": 2}', 422, "bean"),
        (b'{"lines": ["a"], "nbest": 4}', 422, "up to 3"),
        (b'{"lines": ["\\ud800"]}', 422, "Invalid JSON"),
        ('{"lines": ["你好"]}'.encode("gb18030"), 422, "UTF-8"),
        (b" " * 1_000_001, 413, "1,000,000 bytes"),
        (b'{"lines": [%s""]}' % (b'"",' * 1000), 413, "1,000 lines"),
        (b'{"lines": ["%s"]}' % (b"a" * 100_001), 413, "100,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause(client, body, status, message):
    response = client.post("/translate", content=body, headers=JSON)
    assert response.status_code == status
    assert message in response.json()["detail"]


def test_a_form_is_not_taken_for_json(client):
    assert client.post("/translate", content=b'{"lines": []}').status_code == 415


def test_a_transliterator_is_served_too(tmp_path):
    train_transliterator([("Smith", "史密斯"), ("John", "约翰")], "en", "zh").save(
        tmp_path / "model"
    )
    with TestClient(jaxmt.create_app(str(tmp_path))) as client:
        reply = client.post("/transliterate", json={"lines": ["John Smith", "", "1 2"]}).json()
    found = [(each["text"], len(each["warnings"])) for each in reply["results"]]
    assert found == [("约翰·史密斯", 0), ("", 0), ("", 1)]


def test_a_very_long_line_is_translated_as_in_a_file_and_can_be_cancelled(client, translator):
    line = "a b c d e f g h. " * 150
    [result] = client.post("/translate", json={"lines": [line]}).json()["results"]
    assert [result["text"]] == translator.translate([line], beam=3, batch_size=2)

    (cancelled := Event()).set()
    with pytest.raises(CancelledError):
        translator.search([line], cancelled=cancelled)
