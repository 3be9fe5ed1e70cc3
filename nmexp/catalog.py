"""The names that INI files use. They are a public vocabulary, not import paths."""

from nmexp.config import Catalog


def _spellings(package: str, module: str, *names: str) -> list[str]:
    """Neural Monkey reaches most classes both through a package and through their module."""
    return [spelling for n in names for spelling in (f"{package}.{n}", f"{package}.{module}.{n}")]


_READERS = "readers.plain_text_reader"

# Each target below nmexp, with its spellings. The first spelling is the one the docs use.
TARGETS: dict[str, list[str]] = {
    "data.dataset:Dataset": ["dataset.load"],
    "data.dataset:from_files": ["dataset.load_dataset_from_files", "dataset.from_files"],
    "data.batching:BatchingScheme": ["dataset.BatchingScheme"],
    "data.generated:SyntheticCorpus": ["dataset.SyntheticCorpus"],
    "data.text:Reader": [f"{_READERS}.tokenized_text_reader", f"{_READERS}.string_reader"],
    "data.text:UTF8_READER": [f"{_READERS}.UtfPlainTextReader"],
    "data.vocabulary_sources:TrainedSubwords": ["vocabulary.train_sentencepiece"],
    "data.vocabulary_sources:SubwordsFile": ["vocabulary.from_sentencepiece"],
    "data.vocabulary_sources:WordListFile": ["vocabulary.from_wordlist"],
    "parts.embedded_sequence:EmbeddedSequence": ["model.sequence.EmbeddedSequence"],
    "parts.transformer_encoder:TransformerEncoder": _spellings(
        "encoders", "transformer", "TransformerEncoder"
    ),
    "parts.sequence_splitter:SequenceSplitter": ["model.sequence_split.SequenceSplitter"],
    "parts.ctc_decoder:CTCDecoder": _spellings("decoders", "ctc_decoder", "CTCDecoder"),
    "parts.activations:RELU": ["tf.nn.relu"],
    "parts.activations:TANH": ["tf.tanh", "tf.nn.tanh"],
    "parts.activations:SIGMOID": ["tf.sigmoid", "tf.nn.sigmoid"],
    "training.trainers:Trainer": [
        *_spellings("trainers", "cross_entropy_trainer", "CrossEntropyTrainer"),
        *_spellings("trainers", "generic_trainer", "GenericTrainer"),
        *_spellings("trainers", "delayed_update_trainer", "DelayedUpdateTrainer"),
    ],
    "training.trainers:Objective": [
        "trainers.objective.CostObjective",
        "trainers.cross_entropy_trainer.CostObjective",
        "trainers.cross_entropy_trainer.xent_objective",
    ],
    "training.trainers:Adam": ["tf.train.AdamOptimizer", "tf.contrib.opt.LazyAdamOptimizer"],
    "training.schedules:NoamDecay": ["functions.noam_decay"],
    "training.schedules:LinearDecay": ["functions.linear_decay"],
    "experiment.main:Manager": ["tf_manager.TensorFlowManager"],
    "runners.runner:Runner": [
        *_spellings("runners", "plain_runner", "PlainRunner"),
        *_spellings("runners", "runner", "GreedyRunner"),
    ],
    "runners.beam_runner:CTCBeamSearchRunner": ["runners.CTCBeamSearchRunner"],
    "lm.sections:EstimatedLanguageModel": ["lm.estimate"],
    "lm.sections:LanguageModelFile": ["lm.load"],
    **{
        f"search:{name}": [f"search.{name}"]
        for name in (
            *("SummedLanguageModel", "TokenCount", "MeanLanguageModel", "BlankRatio"),
            *("TrailingBlanks", "Perceptron", "GridSearch", "RandomSearch"),
        )
    },
    "metrics.evaluators:BLEUEvaluator": [
        *_spellings("evaluators", "bleu", "BLEUEvaluator"),
        *_spellings("evaluators", "sacrebleu", "SacreBLEUEvaluator"),
    ],
    "metrics.evaluators:ChrFEvaluator": _spellings("evaluators", "chrf", "ChrFEvaluator"),
    "metrics.evaluators:TEREvaluator": _spellings("evaluators", "ter", "TEREvaluator"),
    "metrics.evaluators:BLEU": [
        *_spellings("evaluators", "bleu", "BLEU", "BLEU4"),
        *_spellings("evaluators", "sacrebleu", "SacreBLEU"),
    ],
    "metrics.evaluators:BLEU1": _spellings("evaluators", "bleu", "BLEU1"),
    "metrics.evaluators:CHRF": _spellings("evaluators", "chrf", "ChrF"),
    "metrics.evaluators:CHRF3": _spellings("evaluators", "chrf", "ChrF3"),
    "metrics.evaluators:TER": _spellings("evaluators", "ter", "TER"),
}

CATALOG = Catalog(
    {spelling: f"nmexp.{target}" for target, names in TARGETS.items() for spelling in names}
)
