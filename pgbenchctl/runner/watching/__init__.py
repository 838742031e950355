"""This package names a setup or a test that takes long, and ends one that hangs past the budget."""
