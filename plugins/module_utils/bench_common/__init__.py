"""This package has what the modules of several roles share."""
