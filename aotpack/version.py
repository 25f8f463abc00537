"""The release number; the wheel's metadata is read from here."""

__version__ = "0.1.0"
