"""This package wraps the scripts so that arms can take turns, and reads what they measured."""
