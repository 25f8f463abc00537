"""The steps from specs and sources to a package in its output folder."""
