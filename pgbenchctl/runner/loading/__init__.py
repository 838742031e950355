"""This package gives each arm its snapshots, from a load or from the cache of earlier ones."""
