"""Settings, and the flags that follow from them. Nothing here imports TensorFlow."""
