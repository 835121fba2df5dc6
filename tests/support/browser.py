"""Headless Chromium, which notes every error and request."""

import shutil
from contextlib import contextmanager

import pytest

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    def __init__(self, browser, address, width=1400, height=900):
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.errors, self.requests = [], []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: request.url.startswith("data:") or self.requests.append(request.url))
        self.page.goto(address)
        self.page.wait_for_selector("#item[data-id]")

    def filter(self, count, **choices):
        """Choose, and wait for the list to hold `count` items. Returns the ids on its first page."""
        for name, value in choices.items():
            self.page.select_option(f"#filters [name={name}]", value)
        self.page.wait_for_function(
            "n => document.querySelector('#count').textContent.startsWith(n)", arg=f"{count:,} "
        )
        return self.page.eval_on_selector_all("#list tbody tr", "rows => rows.map(row => row.dataset.id)")

    def open(self, identity):
        self.page.click(f'#list tr[data-id="{identity}"]')
        self.page.wait_for_selector(f'#item[data-id="{identity}"]')
        return self.page.inner_text("#item")

    def seek(self, share):
        """Click the timeline at this share of its width. Returns the video's time once it is there."""
        self.page.wait_for_function("() => document.querySelector('video').readyState >= 2")
        overlay = self.page.locator(".overlay")
        overlay.click(position={"x": share * overlay.bounding_box()["width"], "y": 8})
        self.page.wait_for_function("() => !document.querySelector('video').seeking")
        return self.page.evaluate("document.querySelector('video').currentTime")

    def placed(self, selector):
        """Where an element starts and ends, as shares of the timeline's width."""
        whole, box = (self.page.locator(one).first.bounding_box() for one in (".overlay", selector))
        return (box["x"] - whole["x"]) / whole["width"], (box["x"] + box["width"] - whole["x"]) / whole["width"]
