"""Looks: how a scene is lit, dressed and filmed."""
