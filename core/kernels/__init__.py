"""How kernels are declared, compiled and cached, and the operations on bits and vectors that they use.

This folder and the compiler of defined games use Numba's private parts, so they refuse a Numba that they do not know.
"""

import numba

from ..errors import PlygroundError

UNKNOWN_NUMBA = (0, 69)  # the first, as in pyproject.toml. docs/kernels.md says how to move it.

if numba.version_info.short >= UNKNOWN_NUMBA:
    _BOUND = ".".join(map(str, UNKNOWN_NUMBA))
    raise PlygroundError(f'Numba {numba.__version__} is too new for this Plyground: run pip install "numba<{_BOUND}"')
