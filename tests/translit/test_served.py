import pytest
from fastapi.testclient import TestClient

import jaxmt
from jaxmt.translit.training import train_transliterator


@pytest.mark.parametrize(
    ("languages", "name", "answer"),
    [(("en", "zh"), "Mr. Bokuton", "博库顿先生"), (("zh", "en"), "王伟", "Wang Wei")],
)
def test_the_server_gives_titles_pinyin_and_reasons(pairs, languages, name, answer):
    oriented = pairs if languages[0] == "en" else [pair[::-1] for pair in pairs]
    with TestClient(jaxmt.create_app(train_transliterator(oriented, *languages))) as client:
        done, failed = client.post("/transliterate", json={"lines": [name, "42"]}).json()["results"]

    assert (done["text"], done["warnings"]) == (answer, [])
    assert "a digit or a symbol" in failed["warnings"][0]
