"""The gallery's plugins: how large they are, and how fast."""
