"""These types record what `explain` and `calibrate` runs find, in place of samples."""
