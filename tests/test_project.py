import re
import runpy
import signal
import subprocess
import sys
import time

import pytest
from helpers import ROOT, python

import plyground

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/api.md").read_text()
    assert all(getattr(plyground, name) for name in plyground.__all__)
    assert set(plyground.__all__) - set(re.findall(r"`(\w+)[`(]", page)) == set()


def test_help_loads_neither_numba_nor_torch():
    code = (
        "import sys; from plyground.cli.main import run; run(['--help'])\n"
        "assert not {'numba', 'torch'} & set(sys.modules)"
    )
    assert "tournament" in python(code)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)
    (tmp_path / "example.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))
    runpy.run_path("example.py", run_name="__main__")


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "checkpoints/README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


@pytest.mark.slow
def test_ctrl_c_ends_a_solve():
    code = (
        "import plyground; game = plyground.make_game('connect4'); solver = plyground.load_player('solver', game)\n"
        "try: print(flush=True); solver.analyze(game.start())\n"
        "except KeyboardInterrupt: print('stopped')"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "stopped\n"
