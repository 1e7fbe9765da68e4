"""The classifier and the part segmenter."""
