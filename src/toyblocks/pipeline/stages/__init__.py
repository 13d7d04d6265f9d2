"""What each stage does. `layout.STAGES` says which module holds the function of each.

A stage's function takes a `Work`, and then its rule's settings as keyword arguments. It may return a `Report`. An
edit to its module, or to anything that the module imports, reruns the stage.
"""
