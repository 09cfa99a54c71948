"""This Linux, Windows under Wine, and Arm under qemu, each with a Python that imports this checkout.

Pythons come from conda-forge and wheels from PyPI. All that is set up stays in one folder, and is used again.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOME = ROOT / ".venv-platforms"
PYTHON = "3.11"
UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
PINS = ["--constraint", ROOT / "constraints.txt"]

# Wheels written in Rust ask this library for random bytes, and Wine 8 lacks it.
_RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
"""


def run(*command, **options):
    return subprocess.run([str(word) for word in command], **{"check": True} | options)


class Machine:
    name = "linux"
    programs = ()  # each with the Debian package that has it

    def __init__(self):
        self.home = HOME / self.name
        self.environment = {**os.environ, "NUMBA_CACHE_DIR": str(self.home / "cache"), "PYTHONUNBUFFERED": "1"}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.interpreter = [sys.executable]

    def missing(self):
        """What must be installed first, in words."""
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return ["a Linux machine with an x86-64 processor"]
        return [f"{program}, {source}" for program, source in self.programs if shutil.which(program) is None]

    def set_up(self):
        wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
        mark = self.home / wanted.hexdigest()[:12]
        if not mark.exists():
            print(f"Setting up {self.name} in {self.home}", flush=True)
            self.home.mkdir(parents=True, exist_ok=True)
            self.install()
            mark.touch()

    def install(self):
        pass

    def python(self, *arguments, **options):
        """Its output. `output` tells what the options are."""
        return self.output([*self.interpreter, *arguments], **options)

    def output(self, command, *, minutes=30, echo=False, env=None, **options):
        """Wine needs a pipe for its output, and a time limit, since its debugger waits for ever after a crash."""
        words = ["timeout", f"{minutes}m", *map(str, command)]
        lines = []
        with subprocess.Popen(words, env=self.environment | (env or {}), errors="replace", **PIPES, **options) as child:
            for line in child.stdout:
                lines.append(line)
                if echo:
                    print(line, end="", flush=True)
        if child.returncode:
            shown = "" if echo else "".join(lines[-40:])
            raise SystemExit(f"{shown}FAILED on {self.name}, with status {child.returncode}: {' '.join(words[2:])}")
        return "".join(lines)

    def _install_python(self, conda_platform, *packages):
        if not (self.home / "python/conda-meta").exists():
            where = ["--prefix", self.home / "python", "--platform", conda_platform]
            run("micromamba", "create", "--yes", "--quiet", "-c", "conda-forge", *where, f"python={PYTHON}", *packages)

    def _install_wheels(self, site, target, *requirements):
        where = ["--target", site, "--python-platform", target, "--python-version", PYTHON]
        run(*UV, "pip", "install", *where, *PINS, *requirements, cwd=ROOT)

    def _link_checkout(self, site):
        (site / "plyground").unlink(missing_ok=True)
        (site / "plyground").symlink_to(ROOT)


_MICROMAMBA = ("micromamba", "from conda-forge")


class Windows(Machine):
    name = "windows"
    programs = (
        _MICROMAMBA,
        ("wine", "from Debian's wine and wine64"),
        ("x86_64-w64-mingw32-gcc", "from Debian's gcc-mingw-w64-x86-64-win32"),
    )

    def __init__(self):
        super().__init__()
        self.prefix = self.home / "python"
        self.interpreter = ["wine", self.prefix / "python.exe"]
        self.environment |= {
            "WINEPREFIX": str(self.home / "wine"),
            "WINEDEBUG": "-all",
            "WINEPATH": f"{self.path(self.prefix)};{self.path(self.prefix / 'Library/bin')}",
            # Wine offers to download the first two, and its own C library lacks functions that NumPy calls.
            "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b;winedbg.exe=d",
            "KMP_AFFINITY": "disabled",  # Torch's OpenMP would ask for the layout of the cores, which Wine lacks.
            "NUMBA_CACHE_DIR": self.path(self.home / "cache"),
            "LC_ALL": "C.UTF-8",  # Wine reads the names of files in this encoding. Python's is still Windows's 1252.
        }

    @staticmethod
    def path(path):
        return "Z:" + str(path).replace("/", "\\")

    def requirements(self, *options):
        """Each package that Windows needs, with its pin."""
        where = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON]
        command = [*UV, "pip", "compile", "pyproject.toml", *options, *PINS, *where, "--no-header", "--no-annotate"]
        return run(
            *(word for word in command if word != "--quiet"), cwd=ROOT, capture_output=True, text=True
        ).stdout.split()

    def shut_down(self):
        """End every program in this Wine, which is ours alone."""
        run("wineserver", "--kill", env=self.environment, check=False)

    def install(self):
        self._install_python("win-64")
        compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-x", "c", "-", "-ladvapi32"]
        run(*compiler, "-o", self.prefix / "bcryptprimitives.dll", input=_RANDOM_BYTES, text=True)
        self.output(["wine", "winecfg", "-v", "win10"])
        site = self.prefix / "Lib/site-packages"
        extras = [word for extra in ("test", "cluster", "onnx", "pettingzoo", "web") for word in ("--extra", extra)]
        self._install_wheels(site, "x86_64-pc-windows-msvc", "--requirement", "pyproject.toml", *extras)
        self._install_wheels(site, "x86_64-pc-windows-msvc", "--no-deps", "kaggle-environments")
        self._link_checkout(site)


class Arm(Machine):
    """It has no torch, as Intel Macs and Windows on Arm have none."""

    name = "arm"
    programs = (_MICROMAMBA, ("qemu-aarch64-static", "from Debian's qemu-user-static"))

    def __init__(self):
        super().__init__()
        self.prefix = self.home / "python"
        sysroot = self.prefix / "aarch64-conda-linux-gnu/sysroot"
        # qemu's default processor has SVE, which no laptop has.
        self.interpreter = ["qemu-aarch64-static", "-cpu", "neoverse-n1", "-L", sysroot, self.prefix / "bin/python"]
        self.environment |= {"NUMBA_CPU_NAME": "neoverse-n1", "NUMBA_CPU_FEATURES": ""}

    def install(self):
        self._install_python("linux-aarch64", "sysroot_linux-aarch64>=2.28")
        site = self.prefix / f"lib/python{PYTHON}/site-packages"
        (self.home / "excluded.txt").write_text("torch\n")
        wanted = ["--requirement", "pyproject.toml", "--excludes", self.home / "excluded.txt"]
        self._install_wheels(site, "aarch64-manylinux_2_28", *wanted)
        self._link_checkout(site)
