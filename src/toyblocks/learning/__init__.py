"""Training samples, and the reference policy."""
