"""Users' text on its way into C++: read, quoted, made into identifiers, and set in templates."""
