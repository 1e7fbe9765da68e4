"""What every model shares: its arguments, presets, loading and running."""
