"""Point-cloud operations in stock TensorFlow. All of them compile under XLA."""
