"""One file per skill: where it fits, its phases, its effect."""
