import asyncio
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

import jaxmt
from jaxmt.errors import UserError
from jaxmt.inference.translator import Translator
from jaxmt.search.beam import beam_search
from jaxmt.serve import batcher
from jaxmt.serve.messages import Result, TranslationRequest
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
    with TestClient(jaxmt.create_app(jaxmt.load(tmp_path))) as client:
        reply = client.post("/transliterate", json={"lines": ["John Smith", "", "1 2"]}).json()
    found = [(each["text"], len(each["warnings"])) for each in reply["results"]]
    assert found == [("约翰·史密斯", 0), ("", 0), ("", 1)]


class UpperCase:
    def __init__(self):
        self.batches = []

    def search(self, lines, n, attention):
        self.batches.append(lines)
        if "bad" in lines:
            raise UserError("bad")
        return [Result(text=line.upper(), score=n) for line in lines]


def at_once(model, requests):
    async def ask():
        shared = batcher.Batcher(model)
        return await asyncio.gather(*map(shared.submit, requests), return_exceptions=True)

    return asyncio.run(ask())


def test_concurrent_requests_share_searches_and_each_gets_its_own_results():
    model = UpperCase()
    requests = [
        TranslationRequest(lines=[f"q{n}-{k}" for k in range(n % 4)], nbest=1 + n % 2)
        for n in range(32)
    ]
    for request, results in zip(requests, at_once(model, requests), strict=True):
        expected = [(line.upper(), request.nbest) for line in request.lines]
        assert [(each.text, each.score) for each in results] == expected
    assert len(model.batches) == 2


def test_one_requests_fault_or_a_full_queue_fails_no_other(monkeypatch):
    monkeypatch.setattr(batcher, "MAX_WAITING_CHARACTERS", 500)
    requests = [TranslationRequest(lines=[line]) for line in ("a", "bad", "b" * 500, "c")]
    first, bad, large, last = at_once(UpperCase(), requests)
    assert (first[0].text, last[0].text) == ("A", "C")
    assert (type(bad), type(large)) == (UserError, batcher.BusyError)
