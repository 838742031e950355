"""This package creates, starts and inspects clusters."""
