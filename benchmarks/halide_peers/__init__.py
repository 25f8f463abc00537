"""The picture workloads beside Halide's autoscheduled CUDA. docs/speed.md has the method."""
