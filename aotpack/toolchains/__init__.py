"""The compilers and linkers, and the cache in front of them."""
