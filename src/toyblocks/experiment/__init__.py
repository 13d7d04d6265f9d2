"""The experiment file: its schema, and loading it."""
