"""What sections need in order to open their files."""

from dataclasses import replace

from nmexp.data.derived import DerivedFiles
from nmexp.data.vocabulary import Vocabulary
from nmexp.data.vocabulary_sources import VocabularySource


class Workspace:
    """A run's derived files, with each vocabulary opened once."""

    def __init__(self, derived: DerivedFiles, cache: DerivedFiles | None = None) -> None:
        """Runs share the `cache`, which holds only what can be made again."""
        self.derived, self.cache = derived, cache or derived
        self.kept = replace(derived, shared=cache)  # made in the cache, and copied into the run
        self._vocabularies: dict[VocabularySource, Vocabulary] = {}

    def vocabulary(self, source: VocabularySource) -> Vocabulary:
        if source not in self._vocabularies:
            self._vocabularies[source] = source.open(self.kept)
        return self._vocabularies[source]
