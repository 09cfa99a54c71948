"""Torch modules as networks: the built-in ones, and a user's own."""
