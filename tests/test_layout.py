import ast
import graphlib
import re
import tomllib
from pathlib import Path

from helpers import ROOT

from plyground.games.registry import GAMES

# Each folder may import from those before it that have the same parent.
ORDER = [
    *("core", "core/kernels"),
    *("games", "games/drawing", "games/patterns", "games/defined", "games/defined/compiler"),
    *("games/lines", "games/connect4", "games/othello", "games/library", "games/formats"),
    *("agents", "agents/search", "agents/networks", "agents/networks/pattern", "agents/networks/torch"),
    *("agents/engine", "agents/protocols"),
    *("envs", "evaluation", "evaluation/parallel"),
    *("training", "training/learners", "training/run"),
    *("experiments", "web", "exporting", "cli"),
]
NOT_SOURCE = ("tests", "benchmarks", "examples", "build", "runs")
SOURCES = sorted(
    path.relative_to(ROOT)
    for folder in ROOT.iterdir()
    if folder.name not in NOT_SOURCE and not folder.name.startswith(".")
    for path in folder.rglob("*.py")
)


def imported_by(path):
    """The package's files that this one imports: at its top, inside a function, or for types."""
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("plyground") for alias in node.names), path
        elif isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            files = [Path(f"{module}.py"), *(module / f"{alias.name}.py" for alias in node.names)]
            yield from (file for file in files if file in SOURCES)
        elif isinstance(node, ast.ImportFrom):
            assert not node.module.startswith("plyground"), path


IMPORTS = {path: set(imported_by(path)) for path in SOURCES}


def test_every_folder_has_its_place_and_is_installed():
    assert {path.parent.as_posix() for path in SOURCES} == set(ORDER)
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {"plyground", *(f"plyground.{f.replace('/', '.')}" for f in [*ORDER, "checkpoints"])}
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_a_folder_imports_only_from_folders_before_it():
    assert Path("core/kernels/jit.py") in IMPORTS[Path("agents/search/table.py")]
    for path, files in IMPORTS.items():
        for file in files:
            if not file.is_relative_to(path.parent):  # A folder's own files may use its subfolders.
                assert ORDER.index(file.parent.as_posix()) < ORDER.index(path.parent.as_posix()), (path, file)


def test_no_files_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(SOURCES)


def test_only_a_games_own_files_and_adapters_name_it():
    homes = ("cli", "games/connect4", "games/othello", "games/lines", "games/formats", "agents/protocols")
    tables = ("games/registry.py", "training/defaults.py")
    adapters = ("agents/programs.py", "envs/aec.py", "exporting/export.py", "exporting/html.py", "exporting/onnx.py")
    for path in SOURCES:
        if path.parent.as_posix() not in homes and path.as_posix() not in (*tables, *adapters):
            assert not re.search(f"[\"'.]({'|'.join(GAMES)})\\b", (ROOT / path).read_text()), path


def test_no_statement_assigns_three_values():
    for path in SOURCES:
        for node in ast.walk(ast.parse((ROOT / path).read_text())):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple):
                assert not isinstance(node.value, ast.Tuple) or len(node.value.elts) < 3, (path, node.lineno)
