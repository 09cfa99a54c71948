"""From a click on the board until the shipped network's reply is drawn, in Chromium, on a server just started."""

import re
import shutil
import statistics
import subprocess

from common import PLYGROUND, main
from playwright.sync_api import sync_playwright

from plyground.games.registry import GAMES

CLICK_AND_WAIT = """() => new Promise((resolve) => {
  const list = document.getElementById("moves"), wanted = list.children.length + 2, started = performance.now();
  const watcher = new MutationObserver(() => {
    if (list.children.length < wanted) return;
    watcher.disconnect();
    requestAnimationFrame(() => resolve(performance.now() - started));
  });
  watcher.observe(list, { childList: true });
  document.querySelector("#board .legal").click();
})"""


def replies():
    if shutil.which("chromium") is None:
        return print("skipped, as Chromium is not installed")
    with (
        subprocess.Popen([*PLYGROUND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            url = re.search(r"http\S+", server.stdout.readline())[0]
            for game in GAMES:
                page, times = browser.new_page(), []
                page.goto(f"{url}#game={game}")
                page.wait_for_timeout(1000)
                while len(times) < 10 and page.locator("#board .legal").count():
                    times.append(page.evaluate(CLICK_AND_WAIT))
                    page.wait_for_timeout(300)
                print(
                    f"{game}: first reply {times[0]:.0f} ms, "
                    f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
                )
                page.close()
        finally:
            server.terminate()


main(replies)
