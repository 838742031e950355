"""The native engine runs tests with pgbenchctl's own libpq client."""
