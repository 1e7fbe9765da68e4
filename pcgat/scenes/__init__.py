"""Labelling whole scans."""
