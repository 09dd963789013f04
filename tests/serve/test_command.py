import re
import subprocess
import sys

import httpx
import pytest

import jaxmt

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url(smoke_run, tmp_path_factory):
    glossary = tmp_path_factory.mktemp("serve") / "terms.tsv"
    glossary.write_text("苏州\tSuzhou\n", encoding="utf-8")
    options = ["--port", "0", "--batch-size", "1", "--glossary", glossary]
    command = [sys.executable, "-m", "jaxmt.main", "serve", smoke_run, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search("http.*", line)))
        finally:
            server.terminate()


def test_the_server_is_on_loopback_and_gives_pythons_text(url, smoke_run):
    lines = ["我买书。你洗车吗？", "我们喜欢苏州。"]
    with httpx.Client(base_url=url, trust_env=False) as client:
        results = client.post("/translate", json={"lines": lines}).json()["results"]
        assert client.get("/health", headers={"Host": "other.test"}).status_code == 400
    assert url.startswith("http://127.0.0.1:")
    expected = jaxmt.load(smoke_run, glossary={"苏州": "Suzhou"}).translate(lines)
    assert [each["text"] for each in results] == expected


def test_a_busy_port_is_named(url, smoke_run, command):
    result = command("serve", smoke_run, "--port", httpx.URL(url).port)
    assert (result.returncode, "address already in use" in result.stderr) == (2, True)


def test_the_page_shows_a_real_models_translation_and_attention(url, browser):
    browser.implicitly_wait(60)
    browser.get(url)
    browser.find_element("id", "source").send_keys("我买书。")
    browser.find_element("id", "submit").click()
    columns = browser.find_elements("css selector", "th[scope=col]")
    assert "".join(each.text for each in columns) == "我买书。(end)"
    assert browser.find_element("id", "translation").text == "I buy books."
