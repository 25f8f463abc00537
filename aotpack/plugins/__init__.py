"""Plugins for video hosts, made from a package's signatures."""
