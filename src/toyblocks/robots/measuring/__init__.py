"""From a definition and its models to a Robot. Imported only when the cache lacks the result."""
