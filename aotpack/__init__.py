"""Ahead-of-time kernel packager for AMD GPUs on Windows."""
