"""Text, vocabularies, datasets and batches."""
