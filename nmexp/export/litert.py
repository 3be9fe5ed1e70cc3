"""Conversion of a network's own graph to LiteRT, so that the model is written once."""

from pathlib import Path

from nmexp.machine import native_chatter_hidden
from nmexp.network.network import Network
from nmexp.nn import tf
from nmexp.parts.ctc_decoder import CTCDecoder


def convert(network: Network, decoder: CTCDecoder, output: Path, *, int8: bool) -> None:
    """In int8, weights are quantised once, and each row of activations as it arrives."""
    owner = tf.Module()
    owner.weights = [weight.value for weight in network.weights.values()]
    with native_chatter_hidden():
        graph = network.logit_graph(decoder)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([graph], owner)
        converter.optimizations = [tf.lite.Optimize.DEFAULT] if int8 else []
        output.write_bytes(converter.convert())
