"""Changes the settings of the kernel and of systemd, and puts them back."""
