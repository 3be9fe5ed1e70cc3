"""What sections need in order to open their files."""

from nmexp.data.derived import DerivedFiles
from nmexp.data.vocabulary import Vocabulary
from nmexp.data.vocabulary_sources import VocabularySource


class Workspace:
    """A run's derived files, with each vocabulary opened once."""

    def __init__(self, derived: DerivedFiles) -> None:
        self.derived = derived
        self._vocabularies: dict[VocabularySource, Vocabulary] = {}

    def vocabulary(self, source: VocabularySource) -> Vocabulary:
        if source not in self._vocabularies:
            self._vocabularies[source] = source.open(self.derived)
        return self._vocabularies[source]
