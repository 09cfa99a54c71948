"""What surrounds the learning loop: a run's folder, milestones, curves and signals."""
