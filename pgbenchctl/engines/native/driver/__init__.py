"""The native driver is our own libpq client. It can change between arms every few events."""
