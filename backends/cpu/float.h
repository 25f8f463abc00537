// Float primitives.
