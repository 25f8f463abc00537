"""From a checked program to kernels, a plan that launches them, and reference loops for the CPU."""
