import pytest
import torch
from hypothesis import settings

from paralab.data.corpus import Corpus
from paralab.data.sample import build_sample
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import WordVocabulary

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    return Corpus(build_sample().train[:400], max_words=60)


@pytest.fixture(scope="session")
def vocabulary(corpus):
    return WordVocabulary.of(corpus, size=100, min_clusters=4)


@pytest.fixture(scope="session")
def size():
    return NetworkSettings(width=16, heads=2, feedforward=32)


@pytest.fixture
def network(vocabulary, size):
    """Untrained, and the same every time."""
    torch.manual_seed(0)
    return CopyTransformer(len(vocabulary), size).eval()
