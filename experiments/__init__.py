"""Settings by seeds: the plan, its runs, the statistics and the report."""
