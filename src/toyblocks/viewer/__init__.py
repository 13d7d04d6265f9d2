"""Playing episodes in the browser."""
