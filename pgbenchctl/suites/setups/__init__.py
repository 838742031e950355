"""This package reads the setups that load a user's data, before they are shipped to a host."""
