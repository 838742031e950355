"""An extension is built with PGXS into the cache. Its server's own files are only read."""
