"""What we need of this machine: our data folders, the cache, processes, signals and files."""
