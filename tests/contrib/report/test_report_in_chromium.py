import contextlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from agentdescent_report.example import write_example
from support.cli import cli
from support.reports import AWKWARD, AWKWARD_SHOWN, many_cases, stored, stored_with

pytestmark = [pytest.mark.browser, pytest.mark.short]

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
SPILLS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextlib.contextmanager
def opened(browser, run_id, **options):
    """The run's report. Leaving it checks that it logged no error and requested nothing."""
    address = Path(cli("report", run_id, "--json").json["path"]).as_uri()
    page, errors, requests = browser.new_page(**options), [], []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert (errors, requests) == ([], [address])


def choose(page, label):
    page.locator("#filter label", has_text=label).click()


def test_the_filter_shows_the_cases_of_a_real_run(browser):
    run = cli("evolve", write_example(Path("example")), "--json").json
    fixed = [c for c in run["cases"] if c["final_reward"] > c["baseline_reward"]]
    with opened(browser, run["run_id"]) as page:
        assert page.locator("#verdict").inner_text().startswith("Improved.")
        assert page.locator(".edit svg").count() == sum(bool(e["interval"]) for e in run["edits"])
        choose(page, "Fixed")
        assert page.locator("#shown").inner_text() == f"Showing 5 of {len(fixed)}"
        page.click("#more")
        assert page.locator(".case").count() == page.locator(".case.fixed").count() == len(fixed)
        page.fill("#search", fixed[7]["prompt"].upper())
        outputs = page.locator(".case :is(.before, .after) pre").all_inner_texts()
        assert outputs == [fixed[7]["baseline_output"], fixed[7]["final_output"]]
        choose(page, "Still passing")
        assert page.locator("#shown").inner_text() == "No case matches."

        colours = set()
        for scheme, width in (("light", 1200), ("dark", 340)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 700})
            assert not page.evaluate(SPILLS)
            label = page.locator("#progress svg:visible text").first
            colours.add(label.evaluate("text => getComputedStyle(text).fill"))
        assert len(colours) == 2


@pytest.mark.parametrize("scripts", [True, False])
def test_markup_and_escapes_show_as_text(browser, scripts):
    options = {"java_script_enabled": scripts, "viewport": {"width": 340, "height": 700}}
    with opened(browser, stored_with(AWKWARD), **options) as page:
        assert page.locator(".case.fixed .before pre").inner_text() == AWKWARD_SHOWN
        assert page.locator(".edit pre").inner_text() == AWKWARD_SHOWN
        assert page.locator("img").count() == 0
        assert not page.evaluate(SPILLS)


def test_ten_thousand_long_cases_stay_under_10_mb_and_usable(browser):
    run_id = stored(cases=many_cases(10_000, lines=60))
    with opened(browser, run_id) as page:
        assert Path(f"report-{run_id}.html").stat().st_size < 10_000_000
        choose(page, "All")
        assert page.locator("#shown").inner_text() == "Showing 5 of 10,000"
        assert page.locator("*").count() < 1000
        page.fill("#search", "9998:")
        assert page.locator(".case .after pre").inner_text().endswith("is 9998.")


def test_the_policy_blocks_markup_that_got_through(browser, project):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    cli("report", stored(), "--out", "r.html")
    slip = '<img src="/image"><script>document.title = "ran"</script></main>'
    Path("r.html").write_bytes(Path("r.html").read_bytes().replace(b"</main>", slip.encode()))
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=project)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/r.html", timeout=120_000)
        title = page.title()
        page.close()
        server.shutdown()
    assert (title, asked) == ("Improved: prompt.txt", ["/r.html"])
