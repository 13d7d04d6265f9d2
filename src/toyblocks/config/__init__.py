"""The base of all settings, and reading the files that users write."""
