"""Each knows one pattern of access, and makes kernels and a plan for it."""
