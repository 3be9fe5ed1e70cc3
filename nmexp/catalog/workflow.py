"""Names of trainers, schedules, runners and searches."""

from nmexp.catalog.spellings import spellings

TARGETS: dict[str, list[str]] = {
    "training.trainers:Trainer": [
        *spellings("trainers", "cross_entropy_trainer", "CrossEntropyTrainer"),
        *spellings("trainers", "generic_trainer", "GenericTrainer"),
        *spellings("trainers", "delayed_update_trainer", "DelayedUpdateTrainer"),
    ],
    "training.trainers:MultitaskTrainer": spellings(
        "trainers", "multitask_trainer", "MultitaskTrainer"
    ),
    "training.trainers:Objective": [
        "trainers.objective.CostObjective",
        "trainers.cross_entropy_trainer.CostObjective",
        "trainers.cross_entropy_trainer.xent_objective",
    ],
    "training.optimizers:Adam": ["tf.train.AdamOptimizer", "tf.contrib.opt.LazyAdamOptimizer"],
    "training.optimizers:Adadelta": ["tf.train.AdadeltaOptimizer"],
    "training.optimizers:Momentum": [
        "tf.train.MomentumOptimizer",
        "tf.train.GradientDescentOptimizer",
    ],
    "training.schedules:NoamDecay": ["functions.noam_decay"],
    "training.schedules:LinearDecay": ["functions.linear_decay"],
    "training.schedules:ExponentialDecay": [
        "functions.exponential_decay",
        "tf.train.exponential_decay",
    ],
    "training.schedules:PlateauDecay": ["functions.plateau_decay"],
    "training.schedules:InverseSigmoidDecay": ["functions.inverse_sigmoid_decay"],
    "training.schedules:Piecewise": ["functions.piecewise_function"],
    "training.schedules:GlobalStep": ["tf.train.get_or_create_global_step"],
    "experiment.main:Manager": ["tf_manager.TensorFlowManager"],
    "runners.greedy_runner:GreedyRunner": [
        *spellings("runners", "plain_runner", "PlainRunner"),
        *spellings("runners", "runner", "GreedyRunner"),
    ],
    "runners.ctc_beam_runner:CTCBeamSearchRunner": ["runners.CTCBeamSearchRunner"],
    "runners.parallel_runner:ParallelRunner": ["runners.ParallelRunner"],
    "runners.unknown_word_runner:UnknownWordRunner": ["runners.UnknownWordRunner"],
    "experiment.rescoring:RescoringRunner": ["runners.RescoringRunner"],
    "experiment.made_texts:translations": ["dataset.translations"],
    "experiment.made_texts:alignments": ["dataset.alignments"],
    "runners.beam_runner:BeamSearchDecoder": spellings(
        "decoders", "beam_search_decoder", "BeamSearchDecoder"
    ),
    "runners.beam_runner:BeamSearchRunner": spellings(
        "runners", "beamsearch_runner", "BeamSearchRunner"
    ),
    "runners.beam_runner:runner_range": spellings(
        "runners", "beamsearch_runner", "beam_search_runner_range"
    ),
    "runners.tensor_runner:TensorRunner": ["runners.tensor_runner.TensorRunner"],
    "runners.tensor_runner:representation_runner": ["runners.tensor_runner.RepresentationRunner"],
    "runners.tensor_runner:logits_runner": spellings("runners", "logits_runner", "LogitsRunner"),
    "runners.tensor_runner:alignment_runner": spellings(
        "runners", "word_alignment_runner", "WordAlignmentRunner"
    ),
    "runners.xent_runner:XentRunner": spellings("runners", "xent_runner", "XentRunner"),
    "runners.xent_runner:PerplexityRunner": spellings(
        "runners", "perplexity_runner", "PerplexityRunner"
    ),
    "runners.tensor_runner:CTCDebugRunner": ["runners.ctc_debug_runner.CTCDebugRunner"],
    "lm.sections:EstimatedLanguageModel": ["lm.estimate"],
    "lm.sections:LanguageModelFile": ["lm.load"],
    **{
        f"search:{name}": [f"search.{name}"]
        for name in (
            *("SummedLanguageModel", "TokenCount", "MeanLanguageModel", "BlankRatio"),
            *("TrailingBlanks", "LengthError", "Repetitions", "NonWords"),
            *("PlateauSearch", "Perceptron", "GridSearch", "RandomSearch"),
        )
    },
}

REFUSED: dict[str, str] = {
    **dict.fromkeys(
        ["trainers.rl_trainer.*", "trainers.self_critical_objective.*"],
        "nmexp has no reinforcement learning. Use trainers.objective.CostObjective.",
    ),
    **dict.fromkeys(
        ["runners*.LabelRunner", "runners*.RegressionRunner"],
        "nmexp translates, and does no classification, labelling or regression.",
    ),
    "tf.*Optimizer": "the optimisers are Adam, Adadelta, Momentum and GradientDescent.",
}
