"""What the players know about each game beyond its rules: evaluation functions, patterns and solvers."""
