"""The Keras layers and the CTC loss. Importing this package imports TensorFlow, quietly.

Axes: B batch, S source, T frames, U target, D width, H heads, V vocabulary.
"""

import os

from nmexp.machine import native_chatter_hidden

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

with native_chatter_hidden():
    import keras
    import tensorflow as tf

    GPUS = tf.config.list_physical_devices("GPU")

__all__ = ["GPUS", "keras", "tf"]
