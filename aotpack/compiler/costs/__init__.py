"""What a kernel does, and how long a machine takes over it."""
