"""A ToyBlocks plug-in: a fact, a skill that makes it true, and a generator of tasks that ask for it."""
