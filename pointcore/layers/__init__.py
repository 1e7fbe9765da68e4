"""Layers that the public packages re-export or build on."""
