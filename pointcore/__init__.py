"""Internal: what the public packages share. Import `gcnma` instead."""
