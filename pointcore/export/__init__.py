"""SavedModels for a stock TensorFlow Serving."""
