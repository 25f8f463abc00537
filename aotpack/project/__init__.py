"""The host project: its header, its sources and its build files, and the linking of them."""
