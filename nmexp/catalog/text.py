"""Names of datasets, readers, processors, vocabularies and metrics."""

from nmexp.catalog.spellings import spellings

_READERS, _WRITERS = "readers.plain_text_reader", "writers.plain_text_writer"
_HELPERS = "processors.helpers"

_DATA = {
    "data.dataset:Dataset": ["dataset.load"],
    "data.dataset:from_files": ["dataset.load_dataset_from_files", "dataset.from_files"],
    "data.batching:BatchingScheme": ["dataset.BatchingScheme"],
    "data.generated:SyntheticCorpus": ["dataset.SyntheticCorpus"],
    "data.text:Reader": [f"{_READERS}.tokenized_text_reader", f"{_READERS}.string_reader"],
    "data.text:UTF8_READER": [f"{_READERS}.UtfPlainTextReader"],
    "data.columns:ColumnReader": [f"{_READERS}.column_separated_reader"],
    "data.columns:csv_reader": [f"{_READERS}.csv_reader"],
    "data.columns:tsv_reader": [f"{_READERS}.tsv_reader"],
    "data.json_lines:JsonLinesReader": ["readers.jsonl_reader"],
    "data.tmx:tmx_reader": ["readers.tmx_reader"],
    "data.segments:SegmentReader": ["readers.sgml_reader"],
    "data.folds:FoldReader": ["readers.fold_reader"],
    "data.t2t:T2TReader": [f"{_READERS}.t2t_tokenized_text_reader"],
    "data.t2t:T2T_READER": [f"{_READERS}.T2TReader"],
    "data.t2t:T2TWriter": [f"{_WRITERS}.t2t_tokenized_text_writer"],
    "data.t2t:T2T_WRITER": [f"{_WRITERS}.T2TWriter"],
    "data.writers:Writer": [
        f"{_WRITERS}.tokenized_text_writer",
        f"{_WRITERS}.text_writer",
        "writers.auto.auto_writer",
    ],
    "data.writers:UTF8_WRITER": [f"{_WRITERS}.UtfPlainTextWriter", "writers.auto.AutoWriter"],
}

_PROCESSORS = {
    "data.processors.bpe:BPEPreprocessor": ["processors.bpe.BPEPreprocessor"],
    "data.processors.bpe:BPEPostprocessor": ["processors.bpe.BPEPostprocessor"],
    "data.processors.wordpiece:WordpiecePreprocessor": [
        "processors.wordpiece.WordpiecePreprocessor"
    ],
    "data.processors.wordpiece:join_wordpieces": ["processors.wordpiece.WordpiecePostprocessor"],
    "data.processors.helpers:split_characters": [f"{_HELPERS}.preprocess_char_based"],
    "data.processors.helpers:join_characters": [f"{_HELPERS}.postprocess_char_based"],
    "data.processors.helpers:untruecase": [f"{_HELPERS}.untruecase"],
    "data.processors.helpers:add_noise": [f"{_HELPERS}.preprocess_add_noise"],
    "data.t2t:split_punctuation": [f"{_HELPERS}.split_punctuation"],
    "data.t2t:join_punctuation": [f"{_HELPERS}.join_punctuation"],
    "data.processors.tags:dummy_source": [f"{_HELPERS}.dummy_source"],
    "data.processors.tags:LanguageTag": ["processors.LanguageTag"],
    "data.processors.preprocessor:Pipeline": [f"{_HELPERS}.pipeline"],
    "data.processors.editops:Preprocess": ["processors.editops.Preprocess"],
    "data.processors.editops:Postprocess": ["processors.editops.Postprocess"],
}

_VOCABULARIES = {
    "data.vocabulary_sources:TrainedSubwords": ["vocabulary.train_sentencepiece"],
    "data.vocabulary_sources:SubwordsFile": ["vocabulary.from_sentencepiece"],
    "data.trained_wordpieces:TrainedWordpieces": ["vocabulary.train_wordpieces"],
    "data.word_lists:WordListFile": ["vocabulary.from_wordlist"],
    "data.word_lists:T2TWordList": ["vocabulary.from_t2t_vocabulary"],
    "data.word_lists:NematusWordList": ["vocabulary.from_nematus_json"],
    "data.counted_words:CountedWords": ["vocabulary.from_dataset"],
    **{
        f"data.vectors:{name}": [f"util.word2vec.{name}"]
        for name in ("Word2Vec", "get_word2vec_initializer", "word2vec_vocabulary")
    },
}


def _evaluators(module: str, *names: str) -> list[str]:
    return spellings("evaluators", module, *names)


_METRICS = {
    "metrics.evaluators:BLEUEvaluator": [
        *_evaluators("bleu", "BLEUEvaluator"),
        *_evaluators("sacrebleu", "SacreBLEUEvaluator"),
    ],
    "metrics.evaluators:BLEU": [
        *_evaluators("bleu", "BLEU", "BLEU4"),
        *_evaluators("sacrebleu", "SacreBLEU"),
    ],
    "metrics.evaluators:BLEU1": _evaluators("bleu", "BLEU1"),
    "metrics.evaluators:BLEU2": _evaluators("bleu", "BLEU2"),
    "metrics.evaluators:ChrFEvaluator": _evaluators("chrf", "ChrFEvaluator"),
    "metrics.evaluators:CHRF": _evaluators("chrf", "ChrF"),
    "metrics.evaluators:CHRF3": _evaluators("chrf", "ChrF3"),
    "metrics.evaluators:TEREvaluator": _evaluators("ter", "TEREvaluator"),
    "metrics.evaluators:TER": _evaluators("ter", "TER"),
    "metrics.overlap:RougeEvaluator": _evaluators("rouge", "RougeEvaluator"),
    **{f"metrics.overlap:ROUGE_{kind}": _evaluators("rouge", f"ROUGE_{kind}") for kind in "12L"},
    "metrics.overlap:GLEUEvaluator": _evaluators("gleu", "GLEUEvaluator"),
    "metrics.overlap:GLEU": _evaluators("gleu", "GLEU"),
    "metrics.overlap:WEREvaluator": _evaluators("wer", "WEREvaluator"),
    "metrics.overlap:WER": _evaluators("wer", "WER"),
    "metrics.overlap:EditDistanceEvaluator": _evaluators("edit_distance", "EditDistanceEvaluator"),
    "metrics.overlap:EDIT_DISTANCE": _evaluators("edit_distance", "EditDistance"),
    "metrics.overlap:AccuracyEvaluator": _evaluators("accuracy", "AccuracyEvaluator"),
    "metrics.overlap:ACCURACY": _evaluators("accuracy", "Accuracy"),
    "metrics.overlap:SentenceAccuracyEvaluator": _evaluators(
        "accuracy", "AccuracySeqLevelEvaluator"
    ),
    "metrics.overlap:SENTENCE_ACCURACY": _evaluators("accuracy", "AccuracySeqLevel"),
    "metrics.averages:AverageEvaluator": _evaluators("average", "AverageEvaluator"),
    "metrics.averages:PerplexityEvaluator": _evaluators("perplexity", "PerplexityEvaluator"),
}

TARGETS: dict[str, list[str]] = _DATA | _PROCESSORS | _VOCABULARIES | _METRICS

REFUSED: dict[str, str] = {
    "readers.image_reader.*": "nmexp translates text, and reads no images.",
    **dict.fromkeys(
        ["readers.audio_reader.*", "processors.speech.*"],
        "nmexp translates text, and reads no audio.",
    ),
    **dict.fromkeys(
        ["readers.numpy_reader.*", "readers.string_vector_reader.*"],
        "nmexp translates text, and reads no arrays of features.",
    ),
    "writers.numpy_writer.*": "leave the writer out; the runner decides how arrays are written.",
    "processors.german.*": "subwords split compounds. Use vocabulary.train_sentencepiece.",
    "processors.alignment.*": "attention cannot be supervised; remove the series of alignments.",
    "vocabulary.initialize_vocabulary": (
        "use vocabulary.from_dataset, or vocabulary.from_wordlist for the file that it saved."
    ),
    "vocabulary.from_bpe": "use vocabulary.from_dataset on the series that BPE makes.",
    **dict.fromkeys(
        ["evaluators*.BeerWrapper", "evaluators*.MultEvalWrapper"],
        "nmexp calls no outside scorer. Use evaluators.ChrF, or score the written outputs.",
    ),
    "evaluators*.BLEUReferenceImplWrapper": "use evaluators.BLEU, which is sacreBLEU.",
    **dict.fromkeys(
        ["evaluators.f1_bio.*", "evaluators.F1Evaluator", "evaluators.BIOF1Score"],
        "nmexp does no labelling. For matching words, use evaluators.Accuracy.",
    ),
    **dict.fromkeys(
        ["evaluators.mse.*", "evaluators.*MeanSquaredErrorEvaluator", "evaluators.*MSE"],
        "nmexp does no regression. Remove this evaluator.",
    ),
}
