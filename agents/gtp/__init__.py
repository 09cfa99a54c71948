"""Both ends of the Go Text Protocol, for Othello."""
