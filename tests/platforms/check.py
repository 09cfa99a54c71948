"""`make check-platforms`: the steps in `STEPS`, or those that the arguments name."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from machines import PINS, PIPES, PYTHON, ROOT, UV, Arm, Machine, Windows, run

LINUX, WINDOWS, ARM = Machine(), Windows(), Arm()
VISIT = Path(__file__).with_name("visit.py")
PYTHONS = re.search(r"PYTHONS := (.*)", (ROOT / "Makefile").read_text())[1].split()
LAPTOPS = {  # with the Pythons that Numba has wheels for
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-manylinux_2_28": PYTHONS,
    "x86_64-pc-windows-msvc": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": ["3.11", "3.12", "3.13"],
    "aarch64-pc-windows-msvc": ["3.14"],
}


def wheels():
    """The pins resolve to wheels alone on each kind of laptop, with macOS 13 on the Macs."""
    for target, versions in LAPTOPS.items():
        for version in versions:
            where = ["--python-platform", target, "--python-version", version, "--only-binary", ":all:"]
            options = {"cwd": ROOT, "env": LINUX.environment | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}}
            run(
                *UV,
                "pip",
                "compile",
                "pyproject.toml",
                "--extra",
                "web",
                *PINS,
                *where,
                stdout=subprocess.DEVNULL,
                **options,
            )
        print(f"{target}: Python {', '.join(sorted(versions))}")


def exchange():
    """Each platform gives Linux's answers, and opens and resumes what the others stored."""
    machines = (LINUX, WINDOWS, ARM)
    with tempfile.TemporaryDirectory() as folder:
        answers = {}
        for machine in machines:
            machine.python(VISIT, "answer", machine.name, cwd=folder)
            answers[machine] = json.loads(Path(folder, machine.name, "answers.json").read_text())
        for machine in machines[1:]:
            for name, wanted in answers[LINUX]["exact"].items():
                assert wanted and answers[machine]["exact"][name] == wanted, f"{machine.name} differs in the {name}"
            print(f"{machine.name} has the same {', '.join(answers[LINUX]['exact'])}")
            for name in (name for name in answers[LINUX]["close"] if name.startswith("shipped")):
                pairs = list(zip(answers[machine]["close"][name], answers[LINUX]["close"][name], strict=True))
                gap = max(abs(one - other) for one, other in pairs)
                print(f"{machine.name}: {len(pairs):,} values of the {name} are within {gap:.1e}")
                assert gap < 1e-4
        for machine in machines:
            others = [other.name for other in machines if other is not machine]
            machine.python(VISIT, "resume", machine.name, *others, cwd=folder, echo=True)


def readme():
    """The README's commands for Windows, typed into cmd.exe, in a folder whose name has a space and an accent."""
    block = re.search(r"as on Windows:\n+```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    create, activate, *commands, serve = (line.partition("#")[0].strip() for line in block.splitlines())
    # Wine's cmd cannot switch to UTF-8, as the script asks, so it misreads the accent and needs the path once more.
    activate = f"call {activate}\r\nset PATH=%CD%\\.venv\\Scripts;%PATH%"
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "mes études", "plyground")
        run("git", "clone", "--quiet", ROOT, folder)
        # Wine's pip installs what Linux's has fetched, so it needs no network of its own.
        fetched = WINDOWS.home / "wheels"
        wanted = WINDOWS.requirements("--extra", "web")
        where = ["--platform", "win_amd64", "--python-version", PYTHON, "--only-binary=:all:", "--dest", fetched]
        run(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", *where, "setuptools", *wanted)
        env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": WINDOWS.path(fetched), "NUMBA_CACHE_DIR": ""}

        def typed(*lines):
            script = "".join(f"{line}\r\nif errorlevel 1 exit 1\r\n" for line in lines)
            (folder / "typed.bat").write_text(script, newline="")
            return ["wine", "cmd", "/c", "typed.bat"]

        said = WINDOWS.output(typed(create, activate, *commands), cwd=folder, env=env, echo=True)
        (trained,) = (folder / "runs").iterdir()
        assert "alphabeta" in said and (trained / "curves.png").exists()
        words = ["timeout", "5m", *typed(activate, f"{serve} --port 0")]
        with subprocess.Popen(words, cwd=folder, env=WINDOWS.environment | env, **PIPES) as server:
            try:
                url = next(found[0] for line in server.stdout if (found := re.search(rb"http://127\S+/", line)))
                fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
                assert b"Plyground" in fetch(url.decode()).read()
                assert trained.name.encode() in fetch(f"{url.decode()}api/setup").read()
            finally:
                WINDOWS.shut_down()


def tests():
    """The test suite, on Windows."""
    options = ["--numprocesses", "2", "--dist", "loadgroup", "--timeout", "900", "-p", "no:cacheprovider"]
    WINDOWS.python("-m", "pytest", *options, cwd=ROOT, echo=True, minutes=90)


def first_run():
    """The seconds of a first, short `train` with its compile, under Wine and on Linux. Nothing else should run."""
    seconds = {}
    for machine in (LINUX, WINDOWS):
        shutil.rmtree(machine.home / "cache", ignore_errors=True)
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            machine.python("-m", "plyground", "train", "connect4", "--steps", 5_000_000, "--seed", 0, cwd=folder)
            seconds[machine] = time.perf_counter() - started
    ratio = seconds[WINDOWS] / seconds[LINUX]
    print(f"Wine {seconds[WINDOWS]:.1f} s, Linux {seconds[LINUX]:.1f} s: {ratio:.2f} times")


STEPS = {wheels: [], exchange: [WINDOWS, ARM], readme: [WINDOWS], tests: [WINDOWS], first_run: [WINDOWS]}


def main(names):
    known = {step.__name__: step for step in STEPS}
    if unknown := set(names) - known.keys():
        sys.exit(f"There is no step {', '.join(unknown)}: choose from {', '.join(known)}")
    steps = [known[name] for name in names or known]
    machines = dict.fromkeys(machine for step in steps for machine in STEPS[step])
    if missing := dict.fromkeys(lack for machine in machines for lack in machine.missing()):
        sys.exit("\n  ".join(["This check needs what this machine lacks:", *missing]))
    for machine in machines:
        machine.set_up()
    for step in steps:
        print(f"\n{step.__name__}: {step.__doc__}", flush=True)
        step()
    print(f"\nok: {', '.join(step.__name__ for step in steps)}")


if __name__ == "__main__":
    main(sys.argv[1:])
