"""A job, and running it as a process of its own."""
