"""The benchmark of speed. docs/speed.md has its method."""
