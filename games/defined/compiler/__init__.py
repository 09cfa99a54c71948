"""From a game's plain functions to one C function. Only this folder and core/kernels/ import Numba."""
