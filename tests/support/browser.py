"""Opens HTML reports in headless Chromium, and watches for what a report must never do."""

import contextlib
import json
import re
import shutil

from playwright.sync_api import sync_playwright

import harness

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
# The timeline's margins, in pixels.
PLOT_LEFT, PLOT_RIGHT = 200, 14


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def export(recording, *options):
    """Writes a recording's report beside it, and returns the file."""
    path = recording.path.with_suffix(".html")
    harness.mstx("export", recording.path, "--format", "html", "--output", path, *options)
    return path


def embedded_data(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(encoding="utf-8"), re.S)[1])


class Report:
    """A report in a tab. `faults` gathers its console messages, errors, dialogs and requests."""

    def __init__(self, page, path):
        self.page, self.data, self.faults = page, embedded_data(path), []
        page.set_default_timeout(harness.TIMEOUT * 1000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: self.faults.append(str(fault)))
        page.on("request", lambda request: request.url == path.as_uri() or self.faults.append(request.url))
        page.goto(path.as_uri())
        assert self.faults == []
        self.canvas = page.locator("#timeline canvas")
        self.settle()

    def settle(self):
        """Waits until what was asked for has been painted."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def sections(self):
        return self.page.locator("main h2").all_text_contents()

    def answers(self):
        """Each card's value and explanation, by its label."""
        cards = self.page.eval_on_selector_all(
            ".answer", "all => all.map(a => [...a.children].map(c => c.textContent))"
        )
        return {label: tuple(rest) for label, *rest in cards}

    def rows(self, section):
        """The exact values in a section's first table, which its cells give as their titles."""
        return self.page.locator(f"#{section} table").first.evaluate(
            """table => [...table.tBodies[0].rows].map(row => Object.fromEntries(
                [...row.cells].map((cell, at) => [table.rows[0].cells[at].textContent, cell.title])))"""
        )

    def span(self):
        """The nanoseconds in view, as the command under the timeline gives them."""
        found = re.search(r"--from (\S+)s --to (\S+)s", self.text(".command code"))
        return tuple(round(float(seconds) * 1e9) for seconds in found.groups())

    def point(self, time_ns, y):
        """Where a time is in the window, `y` pixels below the top of the timeline."""
        box, (first, last) = self.canvas.bounding_box(), self.span()
        width = box["width"] - PLOT_LEFT - PLOT_RIGHT
        return box["x"] + PLOT_LEFT + width * (time_ns - first) / (last - first), box["y"] + y

    def hover(self, time_ns, y):
        """The tooltip's title there, or None."""
        self.page.mouse.move(*self.point(time_ns, y))
        return self.text(".tooltip strong") if self.page.locator(".tooltip").is_visible() else None

    def picture(self):
        self.settle()
        return self.canvas.evaluate("canvas => canvas.toDataURL()")


@contextlib.contextmanager
def open_report(browser, path, **options):
    """Fails if the page logs anything, throws, opens a dialog or makes a request."""
    with browser.new_page(viewport={"width": 1366, "height": 900}, **options) as page:
        report = Report(page, path)
        yield report
        report.settle()
        assert report.faults == []
