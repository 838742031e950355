"""This package decides whether a disk is safe to format, and then formats and mounts it."""
