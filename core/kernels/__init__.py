"""How kernels are declared, compiled and cached, and the operations on bits and vectors that they use."""
