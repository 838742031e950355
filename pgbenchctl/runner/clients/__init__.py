"""These parts of a database client are shared by several engines."""
