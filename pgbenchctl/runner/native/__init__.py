"""The native client is our own, on libpq. It can change between arms every few events."""
