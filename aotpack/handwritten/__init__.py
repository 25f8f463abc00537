"""Hand-written HIP and CUDA: what the compiler finds in it, its device code, and its annotations."""
