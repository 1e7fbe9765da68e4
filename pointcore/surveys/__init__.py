"""Scans that do not fit in memory, tiles that make one surface, and folders on a cluster."""
