"""A study: reference policies trained on one dataset, and the tables that compare them."""
