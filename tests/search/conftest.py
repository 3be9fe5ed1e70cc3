import pytest

from nmexp.lm.estimate import estimate
from nmexp.lm.model import NgramModel
from tests.search.toys import TEXTS


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Toy trigram models, by the source that names them."""
    built = {}
    for source, lines in TEXTS.items():
        arpa = tmp_path_factory.mktemp("lm") / "toy.arpa"
        estimate([line.split() for line in lines], arpa, order=3)
        built[source] = NgramModel(arpa)
    return built
