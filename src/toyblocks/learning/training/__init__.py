"""Training the reference policy."""
