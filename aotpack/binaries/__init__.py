"""Reads and writes compiled files: bundles, code objects, PTX, exes and libraries."""
