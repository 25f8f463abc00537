"""The pieces from which schedules make kernels and plans, and the three host functions."""
