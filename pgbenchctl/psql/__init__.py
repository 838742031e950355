"""This package reads SQL as psql and pgbench do. Both the controller and the runner use it."""
