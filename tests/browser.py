"""The tests' browser. `AGENT2D_BROWSER` selects `chromium` (the default) or `firefox`."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

EXECUTABLE_NAMES = {
    "chromium": ("chromium", "chromium-browser"),
    "firefox": ("firefox", "firefox-esr"),
}
LAUNCH_OPTIONS = {
    "chromium": {"args": ["--disable-gpu"]},  # an emulated GPU is slower than software rendering
    "firefox": {
        "channel": "moz-firefox",  # an unpatched Firefox, through WebDriver BiDi
        # `go_back` waits for a load event, which the back/forward cache does not fire.
        "firefox_user_prefs": {"browser.sessionhistory.max_total_viewers": 0},
    },
}


@contextmanager
def open_browser_context():
    """Launch the browser and yield a context. Skip the test if the browser is not installed."""
    browser_name = os.environ.get("AGENT2D_BROWSER", "chromium")
    executable = next(filter(None, map(shutil.which, EXECUTABLE_NAMES[browser_name])), None)
    if not executable:
        pytest.skip(f"{browser_name} is not installed")
    with sync_playwright() as playwright:
        browser_type = getattr(playwright, browser_name)
        browser = browser_type.launch(executable_path=executable, **LAUNCH_OPTIONS[browser_name])
        yield browser.new_context(viewport={"width": 1280, "height": 800})
        browser.close()
