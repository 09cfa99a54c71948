"""`make check-install`: install the last commit from a wheel and from a git URL, and use each read-only."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Root may write anywhere, unless it gives up that right.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def run(*command, **options):
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def check(source, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    pip = (folder / "venv/bin/pip", "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt")
    (site,) = folder.glob("venv/lib/python*/site-packages")
    before = set(site.iterdir())
    run(*pip, "--no-deps", source)
    added = sorted(path.name for path in set(site.iterdir()) - before)
    assert len(added) == 2 and added[0] == "plyground" and added[1].endswith(".dist-info"), added
    assert (site / "plyground/web/static/index.html").exists() and not (site / "plyground/tests").exists()
    run(*pip, source)

    def plyground(*arguments):
        home = {**os.environ, "HOME": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
        return run(*UNPRIVILEGED, folder / "venv/bin/plyground", *arguments, cwd=folder, env=home, input="4\n")

    run("chmod", "-R", "a-w", site / "plyground")
    try:
        checkpoint = json.loads(plyground("train", "connect4", "--steps", 200_000, "--json"))["checkpoint"]
        for player in (checkpoint, "dqn"):
            (result,) = json.loads(plyground("evaluate", "connect4", player, "--against", "random", "--json"))[
                "results"
            ]
            assert result["score"] > 0.9, result
        assert "Yellow plays" in plyground("play", "connect4")
        assert not list(site.glob("plyground/**/*.nbc")) and list(folder.glob("**/numba/**/*.nbc"))
    finally:
        run("chmod", "-R", "u+w", site / "plyground")
    print(f"ok: {source}", flush=True)


with tempfile.TemporaryDirectory() as temporary:
    url = f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", temporary, url)
    check(next(Path(temporary).glob("*.whl")), Path(temporary, "wheel"))
    check(url, Path(temporary, "git"))
