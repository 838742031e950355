"""The native engine: our own libpq client, which can alternate between arms every few events."""
