"""This package turns flags, YAML and postgresql.conf into checked values."""
