"""The model holds the types that the controller and the runner share."""
