import ast
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib

import pytest
from helpers import PLYGROUND, ROOT, python

import plyground
from plyground.games.jit import source_stamp
from plyground.games.registry import GAMES

LAYERS = ["games", "agents", "envs", "evaluation", "training", "web", "cli"]
SOURCES = [path for layer in LAYERS for path in sorted((ROOT / layer).glob("*.py"))]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_imports_run_one_way():
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == 2 and node.module:
                assert LAYERS.index(node.module.split(".")[0]) < LAYERS.index(path.parent.name), path


def test_only_a_games_own_files_and_adapters_name_it():
    adapters = {"registry", "knowledge", "gtp_engine", "wthor", "kaggle_export", "tensor_rules", "aec"}
    for path in SOURCES:
        if path.parent.name != "cli" and path.stem not in adapters and not path.stem.startswith(tuple(GAMES)):
            assert not re.search(f"[\"'.]({'|'.join(GAMES)})\\b", path.read_text()), path


def test_the_install_lists_every_folder_and_no_stray_module():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.name for path in ROOT.glob("*/__init__.py")} | {"checkpoints"}
    assert set(listed) == {"plyground", *(f"plyground.{folder}" for folder in folders)}
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/api.md").read_text()
    assert all(getattr(plyground, name) and f"`{name}" in page for name in plyground.__all__)


def test_help_loads_neither_numba_nor_torch():
    code = (
        "import sys; from plyground.cli.main import run; run(['--help'])\n"
        "assert not {'numba', 'torch'} & set(sys.modules)"
    )
    assert "tournament" in python(code)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "checkpoints/README.md"]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_two_processes_share_a_cold_cache_and_a_third_finds_it_warm(tmp_path):
    def start(game, player):
        command = [*PLYGROUND, "analyze", game, "--player", player, "--json"]
        cache = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen(
            command, env=cache, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def outputs():
        return [process.communicate() for process in [start("connect4", "dqn:depth=3"), start("tictactoe", "dqn")]]

    for (cold, cold_notice), (warm, warm_notice) in zip(outputs(), outputs(), strict=True):
        assert cold_notice.count("Compiling") == 1 and warm_notice == ""
        assert cold.partition('"seconds"')[0] == warm.partition('"seconds"')[0] != ""


def test_editing_the_rules_makes_the_search_stale(tmp_path):
    for layer in ("games", "agents"):
        shutil.copytree(ROOT / layer, tmp_path / layer, ignore=shutil.ignore_patterns("__pycache__"))
    assert source_stamp.__wrapped__(tmp_path, "agents") == source_stamp(ROOT, "agents")
    with (tmp_path / "games/connect4.py").open("a") as file:
        file.write("# edited")
    assert source_stamp.__wrapped__(tmp_path, "agents") != source_stamp(ROOT, "agents")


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
