"""A file for each task, under the task's name."""
