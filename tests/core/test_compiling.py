import ast
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import PLYGROUND, ROOT, WINDOWS, ctrl_c, is_running, not_on_windows, python, wait_until

from plyground.core.kernels.cache import Sources

pytestmark = pytest.mark.slow

NOTICES = "import logging, sys; logging.basicConfig(stream=sys.stdout, level='INFO', format='%(message)s')\n"


def test_only_two_folders_import_numba():
    folders = set()
    for top in ROOT.glob("*/__init__.py"):
        for path in top.parent.rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
            names += re.findall(r"import_module\(.(\w+)", path.read_text())
            if {name.partition(".")[0] for name in names} & {"numba", "llvmlite"}:
                folders.add(path.parent.relative_to(ROOT).as_posix())
    assert folders == {"core/kernels", "games/defined/compiler"}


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
def copied(tmp_path, monkeypatch):
    """A copy of the package's source, with a cache of its own. Gives its folder, and a way to run code on it."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    package = tmp_path / "plyground"
    for folder in ("core", "games", "agents", "envs"):
        shutil.copytree(ROOT / folder, package / folder, ignore=shutil.ignore_patterns("*.nb[ic]", "*.lock"))
    shutil.copy(ROOT / "__init__.py", package)
    return package, lambda code, **env: python(NOTICES + code, cwd=tmp_path, env={**os.environ, **env})


def test_an_edited_kernel_is_compiled_again(copied):
    package, run = copied
    (package / "agents/search/example.py").write_text(
        "from ...core.kernels.jit import kernel\nfrom ...games.solving import ranked\n"
        "@kernel\ndef rank(promise): return ranked(promise, 1)"
    )
    code = "from plyground.agents.search.example import rank; print(rank(2))"
    compiling = "compiling plyground.agents.search.example.rank\n"
    assert [run(code), run(code)] == [compiling + "262145\n", "262145\n"]
    edited = package / "games/solving.py"
    edited.write_text(edited.read_text().replace("promise << ACTION_BITS | action", "promise * 100 + action"))
    assert [run(code), run(code)] == [compiling + "201\n", "201\n"]


def stamp(package, *files):
    sources = Sources(package)
    return [path.read_bytes() for path in sources.used_by(package / file for file in files)]


@pytest.mark.parametrize(
    ("edited", "is_stale"),
    {
        "core/kernels/bits.py": True,
        "games/connect4/rules.py": True,
        "games/connect4/game.py": True,  # It implements a generic for the rules, and nothing imports it.
        "games/patterns/patterns.py": True,
        "games/othello/rules.py": False,
        "games/othello/solver.py": False,
        "agents/search/mcts.py": False,
        "envs/kernels.py": False,
    }.items(),
)
def test_a_kernel_is_stamped_with_the_files_that_it_can_use(copied, edited, is_stale):
    package, _ = copied
    kernel = "agents/networks/pattern/dense.py", "games/connect4/rules.py"
    assert stamp(package, *kernel) == stamp(ROOT, *kernel)
    with (package / edited).open("a") as file:
        file.write("# edited")
    assert (stamp(package, *kernel) != stamp(ROOT, *kernel)) == is_stale


def test_a_new_or_edited_implementation_makes_only_its_own_class_stale(copied):
    package, run = copied
    files = {
        "size": "from .kernels.jit import generic, implements, kernel\n@generic\ndef size(shape): ...\n"
        "@implements(size, object)\ndef _size(shape): return 1\n@kernel\ndef size_of(shapes): return size(shapes[0])",
        "disc": "import typing\nclass Disc(typing.NamedTuple): r: int",
        "ring": "import typing\nclass Ring(typing.NamedTuple): r: int",
        "more": "",
    }
    for name, text in files.items():
        (package / f"core/{name}.py").write_text(text, newline="\r\n")  # as git checks files out on Windows
    code = (
        "from plyground.core import disc, more, ring, size\n"
        "print(size.size_of((disc.Disc(0),))); print(size.size_of((ring.Ring(0),)))"
    )
    compiling = "compiling plyground.core.size.size_of\n"
    assert run(code) == 2 * f"{compiling}1\n"
    for answer in (2, 30):
        (package / "core/more.py").write_text(
            "from .disc import Disc\nfrom .kernels.jit import implements\nfrom .size import size\n"
            f"@implements(size, Disc)\ndef _size(shape): return {answer}"
        )
        assert run(code) == f"{compiling}{answer}\n1\n"
    assert len(list(package.rglob("*.nbc"))) == 2


def test_code_that_is_edited_while_a_program_runs_is_not_stored_under_the_old_stamp(copied):
    package, run = copied
    example = package / "core/example.py"
    example.write_text("from .kernels.jit import kernel\nN = 1\n@kernel\ndef number(): return N")
    swap = f"import pathlib; file = pathlib.Path({str(example)!r}); old = file.read_text()\n"
    code = "from plyground.core.example import number; print(number())\n"
    edit = "import plyground.core.kernels.jit; file.write_text(old.replace('1', '20'))\n"
    assert run(swap + edit + code + "file.write_text(old)").endswith("\n20\n")
    assert run(code).endswith("\n1\n")


def test_the_guides_example_kernel_works(copied):
    package, run = copied
    (example,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.DOTALL)
    (package / "agents/search/example.py").write_text(example)
    code = (
        "import plyground; from plyground.agents.search.example import count_wins\n"
        "from plyground.games.position import state_of; game = plyground.make_game('connect4')\n"
        "print(count_wins(game.rules, state_of(game.parse('334455'))))"
    )
    assert run(code).endswith("\n2\n")


ONE_KERNEL = "from plyground.core.kernels.bits import derive_seed; print(derive_seed(0, 0))"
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


@not_on_windows("gives every user a folder for caches, whatever the environment says")
def test_kernels_run_with_no_folder_for_a_cache(copied, tmp_path):
    package, run = copied
    shutil.rmtree(package / "core/kernels/__pycache__", ignore_errors=True)
    (package / "core/kernels/__pycache__").touch()  # A file in a folder's place stops even root.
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
from plyground.core.kernels.bits import derive_seed
try: derive_seed(0, 0)
except KeyboardInterrupt: print("stopped")
"""
    assert copied[1](code).endswith("stopped\n")


def test_real_kernels_compile_if_numba_changes_its_libraries(copied):
    """Between them they have recursion, generic functions, lists of bits, vectors, views and a user's rules."""
    changed = """
from numba.core import codegen
del codegen.CodeLibrary._finalized
codegen.CodeLibrary.__getattr__ = lambda self, name: {"_finalized": False}[name]
from plyground.core.kernels.pipelines import KERNEL_OPTIONS
assert not KERNEL_OPTIONS
"""
    code = """
import plyground
def legal_actions(board, player): return [action for action in range(3) if board[0, action] == 0]
def play(board, player, action): board[0, action] = player
def winner(board, player): return board[0, 1] if board[0, 1] else None
game = plyground.define_game("middle", 1, 3, legal_actions, play, winner)
assert game.parse("a1 b1").winner == 1 and game.parse("a1").observation().sum() == 1
game = plyground.make_game("connect4")
assert plyground.load_player("alphabeta:depth=5", game).analyze(game.parse("443")).value == 1.0
print("done")
"""
    assert copied[1](changed + code).endswith("done\n")


def test_a_helper_may_print_and_call_itself(copied):
    package, run = copied
    (package / "core/example.py").write_text(
        "from .kernels.jit import inline, kernel, recursive\n@inline\ndef say(n): print('at', n)\n"
        "@recursive\ndef total(n) -> int:\n say(n)\n return n + total(n - 1) if n else 0\n"
        "@recursive\ndef half(n) -> float: return half(n - 1) / 2 if n else 1.0\n"
        "@kernel\ndef both(n): return total(n), half(n)"
    )
    for _ in ("cold", "warm"):
        assert run("from plyground.core.example import both; print(both(2))").endswith("at 1\nat 0\n(3, 0.25)\n")


# It stops in the middle of its first compile, until it reads a line.
PAUSES = """
from numba.core import event
class Pause(event.Listener):
    def on_start(self, _): event.unregister("numba:compile", self); input()
    def on_end(self, _): pass
event.register("numba:compile", Pause())
"""
COMPILING = "compiling plyground.core.kernels.bits.derive_seed\n"
WAITING = f"waiting for another process, which is {COMPILING}"


@pytest.fixture
def start(tmp_path):
    """Starts Python on an empty cache."""
    with contextlib.ExitStack() as stack:

        def call(code):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
            env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
            process = subprocess.Popen([sys.executable, "-uc", NOTICES + code], env=env, cwd=tmp_path, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield call


@pytest.mark.parametrize("ending", ["finishes", "is killed", "never ends"])
def test_a_process_waits_for_another_that_compiles_the_same_kernel(start, ending):
    first = start(PAUSES + ONE_KERNEL)
    assert first.stdout.readline() == COMPILING
    impatient = "from plyground.core.kernels import cache; cache._PATIENCE = 0.2\n"
    second = start(impatient + ONE_KERNEL if ending == "never ends" else ONE_KERNEL)
    assert second.stdout.readline() == WAITING
    if ending == "finishes":
        first.communicate("\n")
    elif ending == "is killed":
        first.kill()
    assert second.stdout.read() == (SPLITMIX_FIRST if ending == "finishes" else COMPILING + SPLITMIX_FIRST)


def test_ctrl_c_ends_a_wait_for_another_process(start):
    assert start(PAUSES + ONE_KERNEL).stdout.readline() == COMPILING
    waiting = start(ONE_KERNEL)
    assert waiting.stdout.readline() == WAITING
    ctrl_c(waiting)
    assert waiting.wait() == (0xC000013A if WINDOWS else -signal.SIGINT)


AHEAD = """
import os, pathlib, time
from plyground.core.kernels import ahead, bits
ahead.core_count = lambda: 2
def job():
    from plyground.core.kernels.bits import derive_seed
    derive_seed(False, 0)
    pathlib.Path("new").write_text(str(os.getpid()))
    os.rename("new", "helper")
    time.sleep(300)
with ahead.compiling_ahead(lambda: 1 / 0, job):
    print(bits.derive_seed(0, 0))
    while not os.path.exists('go'): time.sleep(0.01)
    bits.derive_seed(False, 0)
"""


@pytest.mark.parametrize("stop", [None, ctrl_c, subprocess.Popen.kill])
def test_another_process_compiles_ahead_and_is_never_left_behind(start, tmp_path, stop):
    process = start(AHEAD)
    assert process.stdout.readline() + process.stdout.readline() == COMPILING + SPLITMIX_FIRST
    wait_until((tmp_path / "helper").exists)
    if stop:
        stop(process)
        process.wait()
    else:
        (tmp_path / "go").touch()
        assert process.communicate()[0] == "" and process.returncode == 0
        assert (
            start("from plyground.core.kernels import ahead; ahead._launch = print\n" + AHEAD).communicate()[0]
            == SPLITMIX_FIRST
        )
    wait_until(lambda: not is_running(int((tmp_path / "helper").read_text())))
