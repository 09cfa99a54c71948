"""The pattern network: a table of rows that patterns of squares pick, and two small layers after it."""
