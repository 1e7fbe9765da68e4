"""What a task must provide, and the registry of tasks."""
