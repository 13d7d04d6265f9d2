"""Our grippers, one in each file. A robot file can name those that have a model of their own."""
