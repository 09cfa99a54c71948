import json
import re
import runpy
import subprocess
import sys
import time
import tomllib

import pytest
from helpers import PLYGROUND, ROOT, command_text, ctrl_c, python

import plyground
from plyground.core.kernels import UNKNOWN_NUMBA

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/api.md").read_text("utf-8")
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
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)
    (tmp_path / "example.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    )
    runpy.run_path("example.py", run_name="__main__")


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "checkpoints/README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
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
        ctrl_c(process)
        assert process.stdout.read() == "stopped\n"


def test_the_readme_the_makefile_and_the_package_agree_on_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    newest, *_, oldest = re.search(r"PYTHONS := (.*)", (ROOT / "Makefile").read_text())[1].split()
    assert f"Python {oldest} to {newest}" in PAGES[0].read_text("utf-8") and project["requires-python"] == f">={oldest}"
    assert any(re.fullmatch(r"numba>=[\d.]+,<{}\.{}".format(*UNKNOWN_NUMBA), one) for one in project["dependencies"])


@pytest.mark.slow
def test_a_numba_that_is_too_new_is_refused_in_one_line():
    code = (
        "import numba, sys; numba.version_info = numba.version_info._replace(short=(0, 99)); sys.stderr = sys.stdout\n"
        "from plyground.cli.main import run; assert run(['match', 'connect4', 'random', 'random']) == 2"
    )
    assert re.fullmatch(r'error: Numba .* is too new .* pip install "numba<[\d.]+"\n', python(code))


@pytest.mark.slow
def test_without_torch_or_tensorboard_the_default_network_works_and_the_rest_says_so(tmp_path):
    code = f"""
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in ("torch", "tensorboard") else find(name, *more)
sys.path.append({str(ROOT / "tests")!r})
from plyground import *
from check_oldest import check_refusals, command
command("train connect4 --steps 20000 --out run")
command("report run")
experiment("connect4", algorithm=lambda game, seed: (yield 9, "first"), steps=9, seeds=1, games=2, against="random")
check_refusals()
print(Learner("connect4").player().act(make_game("connect4").start()) in range(7))
"""
    assert python(code, cwd=tmp_path) == "True\n"


@pytest.mark.slow
def test_a_pattern_of_files_is_expanded_by_the_shell_or_else_by_us(tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("b2 a1 a2 c3 c2\n")
    command = command_text(*PLYGROUND) + " review tictactoe *.txt --json"
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, shell=True))["games"] == 2
