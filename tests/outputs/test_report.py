"""The report in headless Chromium. With SCREENSHOTS set to a folder, pictures of it go there."""

import json
import os
import shutil

import pytest
import year
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
ATTACK = "</script><script>document.title = 'ran'</script><img src=http://localhost:9/a><!--"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def report(browser, checkrail, home):
    complaints, requests, file = [], [], home / "report.html"

    def open_page(name, scheme="light", width=1280):
        if not file.exists():
            checkrail("report", "--html", str(file))
        page = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 900})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{scheme}-{width}.png", full_page=True)
        return page

    yield open_page
    assert complaints == []
    assert set(requests) == {file.as_uri()}


def test_an_empty_journal_says_what_to_do(report):
    assert "checkrail init" in report("empty").inner_text("main")


def test_a_logged_script_stays_text(report, checkrail, home):
    call = {"hook_event_name": "PreToolUse", "cwd": str(home / "project"), "tool_name": "Bash"}
    call |= {"session_id": ATTACK, "tool_input": {"command": f'rm -rf ~ "{ATTACK}"'}}
    checkrail("hook", "claude", stdin=json.dumps(call), CHECKRAIL_CATEGORY=ATTACK)
    page = report("one")
    page.click("summary")
    assert ATTACK in page.inner_text("details table")
    assert (page.title(), page.locator("img").count()) == ("checkrail report", 0)


def test_a_year_is_drawn_in_light_and_dark(report, checkrail, home):
    year.write(home, checkrail)
    total = json.loads(checkrail("report", "--json").stdout)["total"]
    light, dark, narrow = report("year"), report("year", "dark"), report("year", width=400)

    def plotted(chart):
        return light.evaluate(f"Chart.getChart({chart}).data.datasets.map(it => it.data)")

    assert [sum(it) for it in plotted("'rotations'")] == [total["rotations"]]
    assert [sum(it) for it in plotted("'interventions'")] == [
        total["known_interventions"],
        total["new_interventions"],
    ]
    assert sum(map(sum, plotted("'categories'"))) == 1200
    [rate] = plotted("'errors'")
    assert sum(rate[2:10]) > 2 * sum(rate[-10:-2])
    effects, intervals = plotted("document.querySelector('#lessons canvas')")
    assert effects[0] > 0.1 and intervals[-1][1] < 0
    assert "except_commands" in light.inner_text("#rules")
    assert light.locator("details").count() == 25
    light.fill("#search", "session-1199")
    assert light.locator("details").count() == 1
    background = "getComputedStyle(document.body).backgroundColor"
    assert light.evaluate(background) != dark.evaluate(background)
    assert narrow.evaluate("document.documentElement.scrollWidth") <= 400
