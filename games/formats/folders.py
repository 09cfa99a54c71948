"""Which files a path to games stands for: itself, those in a folder, or those that a pattern such as *.sgf fits."""

import glob
import os
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.errors import PlygroundError, os_errors, quote, whole_number
from ...core.files import MAX_FILES
from ...core.options import as_list
from ...core.user_code import stand_in

SUFFIXES = (".sgf", ".hsgf", ".pgn", ".pdn", ".psq", ".ggf", ".wtb", ".jsonl", ".json", ".txt", ".csv", ".tsv", ".npz")
_MOST_FOUND = 1_000_000


def files_at(path: Path) -> list[Path]:
    """In the order of their names. A folder's subfolders count too, and hidden files and other suffixes do not."""
    if os.path.isdir(path):
        names = glob.iglob("**", root_dir=path, recursive=True)
        found = (os.path.join(path, name) for name in names if name.lower().endswith(SUFFIXES))
        lack = f"the folder {path} holds no file of games, whose names end in {', '.join(SUFFIXES)}"
    elif "*" in str(path) and not os.path.lexists(path):
        found = (name for name in glob.iglob(str(path), recursive=True))
        lack = f"no file's name fits {path}"
    else:
        return [path]
    files = sorted(islice(filter(os.path.isfile, found), _MOST_FOUND + 1))
    if not files:
        raise PlygroundError(lack)
    if len(files) > _MOST_FOUND:
        raise PlygroundError(f"{path} stands for more than the limit of {_MOST_FOUND:,} files")
    return list(map(Path, files))


def check_opens(file: Path) -> None:
    with os_errors(f"read {file}"):
        file.open("rb").close()


def checked_paths(given: Any) -> list[Path]:
    """One path or several. Each file must open now, since it may be long before the last one is read."""
    whole_number("the number of files, outside any folder,", len(as_list(given)), 1, MAX_FILES)
    paths = []
    for one in as_list(given):
        if not isinstance(one, str | os.PathLike):
            raise PlygroundError(f"a file of games is given by its path, not as {quote(one)}")
        paths.append(stand_in(os.fspath(one)) or Path(one))
        for file in files_at(paths[-1]):
            check_opens(file)
    return paths
