"""Geometry on whole clouds, outside any network."""
