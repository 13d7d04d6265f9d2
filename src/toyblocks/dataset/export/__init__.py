"""Copies of a dataset in the forms that trainers read."""
