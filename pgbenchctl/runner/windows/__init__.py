"""This package measures one arm whose clients never pause: in steady state, or at a set rate."""
