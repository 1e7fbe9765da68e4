"""Upsampling whole clouds: patches, the network, and merging."""
