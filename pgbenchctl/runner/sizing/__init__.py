"""This package decides how much work each test does, and in how many rounds."""
