"""The reference high level: from a picture and the task's text to the next skill and its points."""
