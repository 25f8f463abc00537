"""Programs that measure aotpack. docs/speed.md has their figures."""
