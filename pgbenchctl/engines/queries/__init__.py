"""The queries engine has the native client run a user's own queries, each as a test."""
