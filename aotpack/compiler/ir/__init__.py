"""Typed expressions, the programs and loops made of them, and what can be proved about them."""
