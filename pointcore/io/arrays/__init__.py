"""Binary arrays: NPY, NPZ, and bare rows of float32."""
