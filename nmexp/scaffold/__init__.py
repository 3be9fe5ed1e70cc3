"""A first experiment, from the user's own corpus or the demo."""

from pathlib import Path

MODELS = sorted(path.stem for path in (Path(__file__).parent / "models").glob("*.jinja"))
"""Each is a template that fills in the blocks of experiment.jinja."""
