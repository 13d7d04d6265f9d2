"""The problem generators, one to a file. Adding a file with a `Generator` subclass adds it to the experiment file."""
