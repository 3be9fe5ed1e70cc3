"""Speed beside the peers, and the targets it is held to. See docs/performance.md."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / "build" / "benchmarks"
"""Models that take long to make. Delete the folder to make them again."""
