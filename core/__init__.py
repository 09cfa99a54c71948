"""What no game owns: compiling and its cache, bits and vectors, errors, files and progress."""
