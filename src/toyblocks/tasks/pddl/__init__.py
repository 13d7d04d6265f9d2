"""Problems as PDDL, in and out."""
