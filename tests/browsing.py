"""Fixtures and steps for the tests in a browser. A test file gives the fixture `url`. PYTEST_DONT_REWRITE"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess

import httpx
import pytest
from helpers import PLYGROUND, ROOT, ctrl_c, wait_until
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect, sync_playwright

# The first is the same engine without the browser's window, and takes far less time.
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, CHROMIUMS)), None)
expect.set_options(timeout=60_000)  # A bot's first move may have to compile.

REFUSED = "status of (400|429)|ERR_FAILED"  # as Chromium logs a request that is refused or lost

CLIPPED = """() => {
  const pen = document.createElement("canvas").getContext("2d");
  const clipped = (node) => {
    pen.font = getComputedStyle(node).font;
    const isList = node.tagName === "SELECT";
    return (isList ? pen.measureText(node.selectedOptions[0].text).width + 24 : node.scrollWidth) > node.clientWidth;
  };
  const nodes = [...document.querySelectorAll("select, button:not(.cell), .headline")];
  const names = nodes.filter((node) => node.offsetWidth && clipped(node)).map((node) => node.outerHTML);
  return [...names, document.documentElement.scrollWidth > innerWidth];
}"""


@contextlib.contextmanager
def serving(*arguments):
    """The address of a server that runs for the length of the block."""
    command = [*PLYGROUND, "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            ctrl_c(server)
        errors = server.stderr.read()
        assert "Traceback" not in errors, errors


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def tab(url):
    """The page stores nothing, so tests can share a tab, which costs more than most of them do."""
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed, so the page itself is not tested")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        permissions = ["clipboard-read", "clipboard-write"]
        tab = browser.new_context(base_url=url, permissions=permissions, reduced_motion="reduce").new_page()
        tab.problems = problems = []
        tab.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.on("request", lambda request: None if request.url.startswith(url) else problems.append(request.url))
        yield tab


@pytest.fixture
def page(tab):
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.problems.clear()
    tab.refusals = 0  # Chromium logs each refused or lost request as an error.
    yield tab
    problems = tab.problems.copy()
    tab.goto("about:blank")
    tab.unroute_all()
    for other in tab.context.pages[1:]:
        other.close()
    assert len(problems) == tab.refusals and all(re.search(REFUSED, one) for one in problems), problems


@pytest.fixture
def firefox(tmp_path):
    """All that it would fetch from elsewhere at its start goes to a proxy on a closed port of this machine."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("Firefox is not installed, so the page is tested in Chromium only")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = {
            "type": 1,
            "socks": "127.0.0.1",
            "socks_port": closed.getsockname()[1],
            "socks5_remote_dns": True,
            "failover_direct": False,
            "allow_bypass": False,
        }
        settings = {
            "marionette.port": 0,
            "network.dns.disabled": True,
            **{f"network.proxy.{key}": value for key, value in proxy.items()},
        }
        (tmp_path / "user.js").write_text(
            "".join(f"user_pref({json.dumps([*pair])[1:-1]});\n" for pair in settings.items())
        )
        command, port = (
            [program, "--headless", "--marionette", "--profile", tmp_path],
            tmp_path / "MarionetteActivePort",
        )
        with subprocess.Popen(
            command, env={**os.environ, "HOME": str(tmp_path)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            try:
                wait_until(lambda: port.exists() and port.read_text())
                driver = Marionette("127.0.0.1", int(port.read_text()))
                driver.start_session()
                yield driver
                driver.delete_session()
            finally:
                process.terminate()


def moves_shown(page):
    return page.locator("#moves li b").all_inner_texts()


def cell(page, number):
    return page.locator(f'#board [data-cell="{number}"]')


def play(page, link):
    page.goto(f"/#{link}")
    expect(page.locator("#moves li").first).to_be_visible()


def shows(page, moves):
    expect(page.locator("#moves li b")).to_have_text(moves.split())


def paste(page, text):
    page.locator("#pasted").fill(text)
    page.keyboard.press("Enter")
