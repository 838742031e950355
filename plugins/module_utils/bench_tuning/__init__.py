"""This package sets the kernel's knobs, and keeps the record of what the host was like."""
