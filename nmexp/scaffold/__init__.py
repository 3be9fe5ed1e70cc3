"""A first experiment, from the user's own corpus or the demo."""
