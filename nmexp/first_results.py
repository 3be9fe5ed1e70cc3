"""Adding what a `results.json` of format 1 lacks, from what it has."""

import math
from typing import Any

INCIDENTAL = (
    *("main.name", "main.output", "main.overwrite_output_dir"),
    *(".outputs", "_out", ".save_checkpoint"),
)


def migrate_results(stored: dict[str, Any]) -> None:
    settings = stored["settings"]
    stored["incidental"] = [key for key in settings if key.endswith(INCIDENTAL)]
    factor = math.prod(int(value) for key, value in settings.items() if key.endswith(".factor"))
    for output in stored["outputs"]:
        weights, is_divided = output["weights"], _divides_by_frames(settings, output["series"])
        for each in output["inspected"] if "ctc" in weights else ():
            frames = len(each["frames"] or ()) or len(each["source_tokens"]) * factor
            terms = {name: weight * each["features"][name] for name, weight in weights.items()}
            terms["ctc"] /= max(frames, 1) if is_divided else 1
            each["score"] = sum(terms.values())


def _divides_by_frames(settings: dict[str, str], series: str) -> bool:
    for key, value in settings.items():
        runner, _, name = key.rpartition(".")
        if name == "output_series" and value == f'"{series}"':
            runner = settings.get(f"{runner}.runner", runner).strip("<>")  # It may rescore another.
            listed = settings.get(f"{runner}.features", "").strip("[]").split(", ")
            classes = " ".join(settings.get(f"{each.strip('<>')}.class", each) for each in listed)
            has_only_means = "MeanLanguageModel" in classes and "SummedLanguage" not in classes
            given = settings.get(f"{runner}.divide_by_frames", "None")
            return has_only_means if given == "None" else given == "True"
    return False
