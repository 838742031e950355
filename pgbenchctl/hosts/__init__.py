"""This package reaches the bench hosts. No other code calls ansible-runner or ssh."""
