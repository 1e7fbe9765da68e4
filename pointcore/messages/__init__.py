"""What a user reads: errors, progress and tables."""
