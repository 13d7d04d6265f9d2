"""LeRobot datasets: merging, annotation, reading back, checks and reports."""
