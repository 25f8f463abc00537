"""The front end: from a spec file to checked programs."""
