"""Statistics and differences. No input or output."""
