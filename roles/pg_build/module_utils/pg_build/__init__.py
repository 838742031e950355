"""What the pg_build role's modules share. Runs on the host, with Python 3.10."""
