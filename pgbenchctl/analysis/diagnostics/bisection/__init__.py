"""This package searches for the commit that changed a test."""
