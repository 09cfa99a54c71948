"""Matches, ratings, test suites, reviews and datasets."""
