"""Pictures of clouds and results. matplotlib is imported only to draw one."""
