"""A user's own game: its definition, the compiling of its rules, and the check of them."""
