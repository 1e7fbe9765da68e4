"""Internal: what the public packages share. Import `gcnma` or `pcgat` instead."""
