"""Training samples, the reference policy, and the study that shows what the data teaches."""
