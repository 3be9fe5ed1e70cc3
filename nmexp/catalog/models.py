"""Names of the parts of a network."""

from nmexp.catalog.spellings import spellings

_OUTPUT, _START = "decoders.output_projection", "decoders.encoder_projection"


def _views(module: str) -> list[str]:
    return [f"model.{module}.StatefulView", f"model.{module}.TemporalStatefulView"]


TARGETS: dict[str, list[str]] = {
    "parts.embedded_sequence:EmbeddedSequence": ["model.sequence.EmbeddedSequence"],
    "parts.factors:EmbeddedFactorSequence": ["model.sequence.EmbeddedFactorSequence"],
    "parts.spelling:SpeltSequence": ["model.sequence.SpeltSequence"],
    "parts.spelling:SpellingDecoder": ["decoders.SpellingDecoder"],
    "parts.combined_encoder:CombinedEncoder": ["encoders.CombinedEncoder"],
    "parts.deep_fusion:DeepFusion": ["decoders.DeepFusion"],
    "parts.sequence_splitter:SequenceSplitter": ["model.sequence_split.SequenceSplitter"],
    "parts.views:BlockedGradient": _views("gradient_blocking"),
    "parts.views:ReversedGradient": _views("gradient_reversal"),
    "parts.views:MaxPooling": ["encoders.pooling.SequenceMaxPooling"],
    "parts.views:MeanPooling": ["encoders.pooling.SequenceAveragePooling"],
    "parts.transformer_encoder:TransformerEncoder": spellings(
        "encoders", "transformer", "TransformerEncoder"
    ),
    "parts.recurrent_encoder:RecurrentEncoder": spellings(
        "encoders", "recurrent", "RecurrentEncoder"
    ),
    "parts.sentence_encoders:SentenceEncoder": [
        *spellings("encoders", "recurrent", "SentenceEncoder", "DeepSentenceEncoder"),
        "encoders.sentence_encoder.SentenceEncoder",
    ],
    "parts.sentence_encoders:FactoredEncoder": spellings(
        "encoders", "recurrent", "FactoredEncoder"
    ),
    "parts.sentence_encoders:SentenceCNNEncoder": spellings(
        "encoders", "sentence_cnn_encoder", "SentenceCNNEncoder"
    ),
    "parts.sentence_encoders:SequenceCNNEncoder": spellings(
        "encoders", "sequence_cnn_encoder", "SequenceCNNEncoder"
    ),
    "parts.convolutional_encoder:ConvolutionalEncoder": [
        "encoders.ConvolutionalEncoder",
        "encoders.facebook_conv.SentenceEncoder",
    ],
    "parts.attentions:AdditiveAttention": spellings("attention", "feed_forward", "Attention"),
    "parts.attentions:ProductAttention": spellings(
        "attention", "scaled_dot_product", "MultiHeadAttention", "ScaledDotProdAttention"
    ),
    "parts.attentions:FlatAttention": ["attention.combination.FlatMultiAttention"],
    "parts.attentions:HierarchicalAttention": ["attention.combination.HierarchicalMultiAttention"],
    "parts.attentions:constant_context": ["attention.stateful_context.StatefulContext"],
    "parts.ctc_decoder:CTCDecoder": spellings("decoders", "ctc_decoder", "CTCDecoder"),
    "parts.ctc_decoder:PredictionFeedback": ["model.PredictionFeedback"],
    "parts.parallel_decoders:FertilityDecoder": ["decoders.FertilityDecoder"],
    "parts.parallel_decoders:RefinementDecoder": ["decoders.RefinementDecoder"],
    "parts.transformer_decoder:TransformerDecoder": spellings(
        "decoders", "transformer", "TransformerDecoder"
    ),
    "parts.recurrent_decoder:RecurrentDecoder": spellings("decoders", "decoder", "Decoder"),
    "parts.projections:nonlinear_output": [
        f"{_OUTPUT}.nonlinear_output",
        f"{_OUTPUT}.nematus_output",
    ],
    "parts.projections:maxout_output": [f"{_OUTPUT}.maxout_output"],
    "parts.projections:OutputProjection": [f"{_OUTPUT}.mlp_output"],
    "parts.projections:linear_encoder_projection": [f"{_START}.linear_encoder_projection"],
    "parts.projections:nematus_projection": [f"{_START}.nematus_projection"],
    "parts.projections:CONCATENATED": [f"{_START}.concat_encoder_projection"],
    "parts.projections:EMPTY": [f"{_START}.empty_initial_state"],
    "parts.initializers:Uniform": ["tf.random_uniform_initializer"],
    "parts.initializers:Normal": ["tf.random_normal_initializer"],
    "parts.activations:RELU": ["tf.nn.relu"],
    "parts.activations:TANH": ["tf.tanh", "tf.nn.tanh"],
    "parts.activations:SIGMOID": ["tf.sigmoid", "tf.nn.sigmoid"],
}

REFUSED: dict[str, str] = {
    **dict.fromkeys(
        ["encoders*.CNNEncoder", "encoders*.CNNTemporalView", "encoders*.ImageNet"],
        "nmexp translates text, and reads no images.",
    ),
    "model.gradient_*.SpatialStatefulView": "nmexp translates text, and reads no images.",
    "encoders*.RawRNNEncoder": "nmexp translates text, and reads no audio.",
    "encoders*Filler": "nmexp translates text, and reads no arrays of features.",
    **dict.fromkeys(
        ["decoders*.Classifier", "decoders*Labeler", "decoders*.SequenceRegressor"],
        "nmexp translates, and does no classification, labelling or regression.",
    ),
    "encoders*.AttentiveEncoder": "use encoders.pooling.SequenceAveragePooling.",
    "attention*.CoverageAttention": "use attention.Attention, with no_repeat_ngram_size.",
    "decoders*.WordAlignmentDecoder": "attention cannot be supervised; remove this objective.",
}
