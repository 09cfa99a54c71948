"""What surrounds the learning loop: a run's folder, budget, milestones and metrics."""
