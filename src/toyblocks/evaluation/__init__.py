"""Closed-loop evaluation: the Gymnasium environment, policies, suites and metrics."""
