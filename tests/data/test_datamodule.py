import random
from collections import Counter
from itertools import islice
from types import SimpleNamespace

from paralab.data.pairs import Corpus
from paralab.data.text_datamodule import PairDataModule


def batches(corpus, count, rank=0, **options):
    data = PairDataModule(corpus, [], lambda pairs, rng: pairs, 16, seed=0, **options)
    data.trainer = SimpleNamespace(global_rank=rank)
    return list(islice(data.train_dataloader(), count))


def test_a_large_cluster_does_not_crowd_out_the_rest():
    corpus = Corpus([[f"big {i}" for i in range(100)], ["a", "b"]], max_words=5)
    pairs = corpus.draw(random.Random(0))
    assert Counter(pair.cluster for pair in pairs) == {0: 6, 1: 2}
    assert all(pair.source != pair.target for pair in pairs)


def test_long_sentences_are_counted_and_left_out_not_cut():
    corpus = Corpus([["a b c", "a", "b"], ["c d e", "c"]], max_words=2)
    assert (corpus.clusters, corpus.too_long) == ([[("a",), ("b",)]], 2)


def test_batches_hold_sources_of_like_length(corpus):
    def spread(pairs):
        return max(len(p.source) for p in pairs) - min(len(p.source) for p in pairs)

    drawn = batches(corpus, 50)
    assert spread([pair for batch in drawn for pair in batch]) > 6
    assert sum(map(spread, drawn)) / len(drawn) < 2.5


def test_each_process_has_a_stream_of_its_own_that_repeats(corpus):
    assert batches(corpus, 3) == batches(corpus, 3) != batches(corpus, 3, rank=1)


def test_preferred_pairs_are_used_if_there_are_any(corpus):
    [batch] = batches(corpus, 1, prefer=lambda pair: pair.source[0] == "how")
    assert {pair.source[0] for pair in batch} == {"how"}
    assert batches(corpus, 1, prefer=lambda pair: False) == batches(corpus, 1)
