"""Boards as text and as pictures. They are drawn from a `Scene`, and know no rules."""
