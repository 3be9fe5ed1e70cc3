"""Translation from text to text, given a backend and a search. No TensorFlow."""
