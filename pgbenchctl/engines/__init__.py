"""Each engine holds what is particular to one way of sending queries."""
