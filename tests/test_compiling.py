import os
import re
import shutil
import subprocess

import pytest
from helpers import PLYGROUND, ROOT, python

from plyground.core.cache import source_stamp

pytestmark = pytest.mark.slow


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


@pytest.fixture
def copied(tmp_path):
    """A copy of the package's source, with a cache of its own. Gives its folder, and a way to run code on it."""
    package = tmp_path / "plyground"
    for folder in ("core", "games", "agents", "envs"):
        shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("*.nb[ic]"))
    shutil.copy(ROOT / "__init__.py", package)
    notices = "import logging, sys; logging.basicConfig(stream=sys.stdout, level='INFO', format='%(message)s')\n"
    return package, lambda code, **env: python(notices + code, cwd=tmp_path, env={**os.environ, **env})


def test_an_edited_kernel_is_compiled_again(copied):
    package, run = copied
    (package / "agents/search/example.py").write_text(
        "from ...core.jit import kernel\nfrom ..knowledge.ordering import ranked\n"
        "@kernel\ndef rank(promise): return ranked(promise, 1)"
    )
    code = "from plyground.agents.search.example import rank; print(rank(2))"
    compiling = "compiling plyground.agents.search.example.rank\n"
    assert [run(code), run(code)] == [compiling + "257\n", "257\n"]
    edited = package / "agents/knowledge/ordering.py"
    edited.write_text(edited.read_text().replace("promise * 128", "promise * 100"))
    assert [run(code), run(code)] == [compiling + "201\n", "201\n"]


@pytest.mark.parametrize("edited", ["core/bits.py", "games/connect4.py", "agents/knowledge/patterns.py"])
def test_an_edit_in_any_lower_folder_makes_the_search_stale(copied, edited):
    package, _ = copied
    assert source_stamp.__wrapped__(package, "agents") == source_stamp(ROOT, "agents")
    with (package / edited).open("a") as file:
        file.write("# edited")
    assert source_stamp.__wrapped__(package, "agents") != source_stamp(ROOT, "agents")


def test_the_guides_example_kernel_works(copied):
    package, run = copied
    (example,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.DOTALL)
    (package / "agents/search/example.py").write_text(example)
    code = (
        "import plyground; from plyground.agents.search.example import count_wins\n"
        "from plyground.games.position import bitboards; game = plyground.make_game('connect4')\n"
        "print(count_wins(game.rules, *bitboards(game.parse('334455'))))"
    )
    assert run(code).endswith("\n2\n")


ONE_KERNEL = "from plyground.core.bits import derive_seed; print(derive_seed(0, 0))"
SPLITMIX_FIRST = f"{0xE220A8397B1DCDAF - 2**64}\n"


def test_a_damaged_cache_is_compiled_again(copied):
    package, run = copied
    first = run(ONE_KERNEL)
    (entry,) = package.rglob("*.nbc")
    whole = entry.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:999] + bytes(200) + whole[1199:]):
        entry.write_bytes(damaged)
        assert run(ONE_KERNEL) == first and first.startswith("compiling")
    assert run(ONE_KERNEL) == SPLITMIX_FIRST


def test_kernels_run_with_no_folder_for_a_cache(copied, tmp_path):
    package, run = copied
    shutil.rmtree(package / "core/__pycache__", ignore_errors=True)
    (package / "core/__pycache__").touch()  # A file in a folder's place stops even root.
    out = run(ONE_KERNEL, **dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__init__.py")))
    assert "set NUMBA_CACHE_DIR" in out and out.endswith(SPLITMIX_FIRST)


def test_kernels_run_if_numba_renames_its_cache_classes(copied):
    out = copied[1]("import numba.core.ccallback; del numba.core.caching.FunctionCache\n" + ONE_KERNEL)
    assert "cannot be cached" in out and out.endswith(SPLITMIX_FIRST)


def test_ctrl_c_inside_a_callback_from_llvm_is_not_lost(copied):
    code = """
import signal
from numba.core.codegen import JITCodeLibrary
hook = JITCodeLibrary._object_compiled_hook
def interrupted(*arguments):
    signal.raise_signal(signal.SIGINT)
    return hook(*arguments)
JITCodeLibrary._object_compiled_hook = staticmethod(interrupted)
from plyground.core.bits import derive_seed
try: derive_seed(0, 0)
except KeyboardInterrupt: print("stopped")
"""
    assert copied[1](code).endswith("stopped\n")
