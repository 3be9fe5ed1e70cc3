"""The building blocks that INI sections name. They import TensorFlow only to make a layer."""
