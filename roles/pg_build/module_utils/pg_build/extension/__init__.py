"""An extension is built with PGXS, and installed into a mirror of a server's prefix."""
