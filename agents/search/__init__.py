"""Alpha-beta, MCTS and the solver's driver, with their tables and time limits. None names a game."""
