"""One reader for each kind of file that holds games or positions."""
