"""How the reference policy finds a command's block and target in pictures."""
