"""Rules as bitboard kernels, and positions."""
