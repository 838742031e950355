"""This package reads setups as psql would. The controller and the runner both use it."""
