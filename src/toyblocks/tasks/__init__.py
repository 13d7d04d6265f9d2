"""PDDL in and out, goals as sentences, generators, start-scene sampling."""
