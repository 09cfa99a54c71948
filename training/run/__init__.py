"""A run around the loop: its folder, its budget, its milestones and what it shows."""
