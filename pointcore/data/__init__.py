"""What every task's training data shares: augmentation, the cache and batches."""
