"""Alpha-beta, MCTS, Gumbel search and the solver's driver. None names a game."""
