"""What an experiment tells the text layer about its text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from nmexp.data.dataset import Dataset
from nmexp.data.derived import DerivedFiles
from nmexp.files import read_versioned, write_versioned
from nmexp.text.style import Style

FORMAT = 1
SAMPLE_LINES = 5000


@dataclass(frozen=True)
class ExperimentText:
    languages: Sequence[str] | None = None
    dataset: Dataset | None = None  # the one that shows how new text is preprocessed
    is_postprocessed: bool = False

    def is_plain(self, series: Sequence[str]) -> bool:
        """Return whether the experiment leaves these series as people write them."""
        known = [name for name in series if self.dataset and name in self.dataset.series]
        return not self.is_postprocessed and all(
            map(self.dataset.is_plain, known) if self.dataset else ()
        )

    def measure(self, lines: Sequence[str]) -> Style:
        return Style.of(lines, self.languages[0] if self.languages else None)

    def keep_styles(
        self, datasets: Sequence[Dataset], series: Sequence[str], derived: DerivedFiles
    ) -> None:
        """Measure the start of the training text, which the run must later do without."""
        styles = {}
        for name in filter(lambda name: self.is_plain([name]), series):
            having = [each for each in datasets if name in each.series]
            samples = (islice(each.lines(name, derived), SAMPLE_LINES) for each in having)
            styles[name] = asdict(self.measure([line for each in samples for line in each]))
        write_versioned(styles_file(derived), FORMAT, {"series": styles})


def styles_file(derived: DerivedFiles) -> Path:
    return derived.directory / "styles.json"


def kept_style(derived: DerivedFiles, series: str) -> Style | None:
    path = styles_file(derived)
    found = read_versioned(path, FORMAT)["series"].get(series) if path.exists() else None
    return Style(**found) if found else None
