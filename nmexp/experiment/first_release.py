"""The defaults under which runs of format 1 were trained and tuned.

A run keeps the defaults that it was begun with, so a newer nmexp neither tunes it again nor changes
its translations. Setting a key in the INI file overrides these as it does any default.
"""

from collections.abc import Callable
from typing import Any

from nmexp.data.vocabulary_sources import BYTE_PIECES, TrainedSubwords
from nmexp.runners.ctc_beam_runner import CTCBeamSearchRunner
from nmexp.search.features import default_features
from nmexp.search.tuners import Perceptron


def with_first_defaults(target: Callable[..., object], keys: dict[str, Any]) -> dict[str, Any]:
    """Return a section's keys, with those added whose default has changed since."""
    if isinstance(target, type) and issubclass(target, CTCBeamSearchRunner):
        features = keys.get("features")
        usual = default_features(keys.get("language_model") is not None)
        return {"tuner": Perceptron} | keys | {"features": usual if features is None else features}
    if isinstance(target, type) and issubclass(target, TrainedSubwords):
        keys = {"normalization": "nmt_nfkc", "byte_fallback": False, "keep_spaces": False, **keys}
        # The byte pieces counted towards the size.
        return keys | {"size": keys.get("size", 8000) - BYTE_PIECES * keys["byte_fallback"]}
    return keys
