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


def test_the_page_shows_translations_alternatives_attention_and_errors_as_text(url, browser):
    def translate(text, awaited):
        source = browser.find_element("id", "source")
        browser.execute_script("arguments[0].value = arguments[1]", source, text)
        browser.find_element("css selector", "#submit:enabled").click()
        return browser.find_elements("css selector", awaited)

    browser.implicitly_wait(60)
    browser.get(url)
    markup = '<img src="x" onerror="document.title = 1">'
    first, second = translate(f"我买书。\n{markup}", "section")
    texts = [each.text for each in first.find_elements("class name", "text")]
    assert (texts[0], len(texts)) == ("I buy books.", 5)
    columns, rows = (first.find_elements("css selector", f"th[scope={s}]") for s in ("col", "row"))
    assert "".join(each.text for each in columns) == "我买书。</s>"
    assert len(first.find_elements("tag name", "td")) == len(rows) * len(columns)
    assert second.find_element("class name", "text").text == markup
    assert browser.execute_script("return document.images.length") == 0
    assert browser.get_log("browser") == []

    [error] = translate("书" * 6000, "#error:not(:empty)")
    assert "5,000 characters" in error.text
