"""Prints scheduled functions as kernel.cpp."""
