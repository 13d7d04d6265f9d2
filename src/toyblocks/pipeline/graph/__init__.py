"""From an experiment or a study to its steps, and from those and what is on disk to the jobs that are due."""
