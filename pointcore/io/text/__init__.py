"""Delimited text, and the scanner formats PTS and PTX."""
