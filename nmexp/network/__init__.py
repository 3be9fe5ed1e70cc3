"""Parts joined into one model, and its stored weights."""
