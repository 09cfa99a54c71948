"""The engine: a selective search around a pattern network, with a clock and threads."""
