import base64
import re
from types import SimpleNamespace

import pytest
from fastapi import Response

import jaxmt
from tests.serve.stand_in import UpperCase, serving, wait_until

pytestmark = pytest.mark.slow

LONG = " ".join(f"word{number}" for number in range(30))


@pytest.fixture
def page(browser):
    """The page, on a server whose model can be held up and whose `status` can be forced."""
    page = SimpleNamespace(model=UpperCase(), status=None, browser=browser)
    app = jaxmt.create_app(page.model)

    async def failing(scope, receive, send):
        fails = page.status and scope.get("path") in ("/health", "/translate")
        await (Response(status_code=page.status) if fails else app)(scope, receive, send)

    def submit(text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        browser.execute_script(script, page.one("#source"), text)
        page.one("#submit").click()

    page.one = lambda selector: browser.find_element("css selector", selector)
    page.all = lambda selector: browser.find_elements("css selector", selector)
    page.text = lambda selector: page.one(selector).get_property("textContent")
    page.submit = submit
    with serving(failing) as port:
        browser.get(f"http://127.0.0.1:{port}/")
        yield page
        page.model.may_answer.set()


def translate(page, text):
    page.submit(text)
    wait_until(lambda: page.text("#translation") == text.upper())


@pytest.mark.parametrize("has_clipboard_api", [True, False])
def test_copy_gives_the_whole_translation_plain_with_its_blank_lines(page, has_clipboard_api):
    text = '  one\n\n<img src="x" onerror="alert(1)"> ' + str(has_clipboard_api)
    if not has_clipboard_api:
        page.browser.execute_script("Object.defineProperty(navigator, 'clipboard', {})")
    translate(page, text)
    page.one("#copy").click()
    wait_until(lambda: page.text("#copied") == "Copied.")

    page.one("#source").clear()
    page.one("#source").send_keys("\ue009v")  # Ctrl+V
    assert page.one("#source").get_property("value") == text.upper()
    assert page.all("img") == page.browser.get_log("browser") == []


def test_a_text_over_the_apis_limits_is_translated_and_warnings_name_their_lines(page):
    translate(page, "\n".join([*(f"line {number}" for number in range(1200)), "odd"]))
    assert page.text("#warnings") == "Line 1201: It is odd."


@pytest.mark.parametrize(
    ("status", "text", "message"),
    [
        (503, "two", "busy"),
        (500, "two", "fault"),
        (None, "bad", "is bad"),
        (None, "x" * 100_001, "too long"),
    ],
    ids=["busy", "fault", "refused", "long"],
)
def test_an_error_is_explained_and_loses_neither_text_nor_result(page, status, text, message):
    translate(page, "one")
    page.status = status
    page.submit(text)
    assert message in wait_until(lambda: page.text("#error"))
    assert (page.one("#source").get_property("value"), page.text("#translation")) == (text, "ONE")
    assert page.one("#stale").is_displayed()


def test_a_reload_keeps_everything_and_a_failed_health_check_leaves_the_button_alive(page):
    translate(page, "one")
    page.status = 503
    page.browser.refresh()
    wait_until(lambda: page.text("#error"))
    assert (page.one("#source").get_property("value"), page.text("#translation")) == ("one", "ONE")

    page.status = None
    translate(page, "two")
    assert page.text("#error") == ""


def test_a_slow_server_shows_that_it_is_working_and_can_be_cancelled(page):
    translate(page, "one")
    page.model.may_answer.clear()
    page.submit("two")
    wait_until(lambda: page.text("#status") == "Working…")
    page.one("#cancel").click()
    wait_until(lambda: page.text("#status") == "Cancelled.")
    assert (page.text("#translation"), page.one("#cancel").is_displayed()) == ("ONE", False)


def test_at_390_pixels_a_map_opens_by_keyboard_and_shows_every_weight_without_scrolling(page):
    page.browser.resize(390)
    translate(page, f"short\n{LONG}")
    page.all("summary")[1].send_keys("\ue007")  # Enter
    cells = wait_until(lambda: page.all("td"))

    shown = page.browser.execute_script("return arguments[0].map((td) => td.innerText)", cells)
    assert sorted(filter(None, shown)) == ["25"] * 30 + ["75"] * 30
    assert [each.text for each in page.all("th[scope=col]")] == [*LONG.split(), "(end)"]
    assert "</s>" not in page.text("#lines")
    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 390


def test_on_paper_every_line_is_there_and_no_control(page):
    translate(page, "\n".join(f"line {number}" for number in range(100)))
    pdf = base64.b64decode(page.browser.print_page())
    assert len(re.findall(rb"/Type /Page\b", pdf)) >= 6  # 300 lines of text

    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert not any(each.is_displayed() for each in page.all("button, textarea"))
    printed = page.one("body").text
    assert (printed.count("LINE 99"), printed.count("line 99")) == (2, 1)
