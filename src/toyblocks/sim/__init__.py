"""The physics model, and the simulator that steps many copies of it."""
