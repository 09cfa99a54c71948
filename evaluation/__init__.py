"""Matches, intervals, ratings, test suites and game records."""
