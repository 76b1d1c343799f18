import random
from dataclasses import asdict, replace

import pytest
import torch

from paralab.data.dataset import Dataset
from paralab.data.pairs import HELD_OUT, Pair
from paralab.data.sample import build_sample
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError
from paralab.ruler.evaluator import Query, RuleEvaluator
from paralab.ruler.generator import Generator
from paralab.ruler.mining import mine
from paralab.ruler.rule import Rule, align_and_match, shared_mask
from paralab.ruler.rulebook import Entry, Rulebook, rule_table
from paralab.ruler.settings import RulebookSettings
from paralab.text.words import split_words

CAN, SHOULD = (Rule.parse(f"how do $1 -> how {verb} $1") for verb in ("can", "should"))


class Oracle(RuleEvaluator):
    """Its PG_α is helped only by the exact target, and by 0.3."""

    def losses(self, trials):
        return [0.7 if draft == self.coverage.pairs[n].target else 1.0 for n, draft in trials]


def oracle(can, should, **settings):
    verbs = ["can"] * can + ["should"] * should
    clusters = [[f"how do {n}", f"how {verb} {n}"] for n, verb in enumerate(verbs)]
    data = ParaphraseDataModule(Dataset("custom", True, clusters, clusters, clusters))
    alpha = Generator(network={"width": 16, "heads": 2, "feedforward": 32})
    alpha.prepare(data)
    evaluator = Oracle(alpha, data, **settings)
    evaluator.use(list(data.paired().all_pairs(2)))
    return evaluator


def test_the_score_is_coverage_times_usefulness():
    queries = [Query(CAN, HELD_OUT), Query(SHOULD, HELD_OUT), Query(Rule.parse("a -> b"), 0)]
    assert oracle(6, 2).score(queries) == [8 / 16 * 6 / 8, 8 / 16 * 2 / 8, 0]
    assert oracle(12, 30).score(queries) == [12 / 16, 4 / 16, 0]
    assert oracle(6, 2, tau=0.4).score(queries) == [0, 0, 0]


@pytest.mark.parametrize(
    ("can", "should", "sample", "tau", "expected"),
    [
        (6, 3, 128, 0.2, 8 / 16 * 5 / 8),  # its own cluster is left out
        (11, 30, 128, 0.2, 10 / 40),
        (11, 30, 4, 0.2, 10 / 16),  # no fewer than c_min are tried
        (6, 3, 128, 0.4, 0),
    ],
)
def test_a_mined_rule_carries_eq_14(can, should, sample, tau, expected):
    settings = RulebookSettings(sample=sample, min_interchange=0)
    [entry] = mine(lambda pairs: [CAN] * len(pairs), oracle(can, should, tau=tau), str, settings)
    assert entry.generalisability == expected and entry.score > 0
    assert rule_table([entry]).splitlines()[1].split()[1] == f"{expected:.3f}"


def test_a_rules_own_cluster_does_not_vouch_for_it():
    memorised = Rule.parse("how do 0 -> how can 0")
    assert oracle(6, 2).score([Query(memorised, 0), Query(memorised, 1)]) == [0, 1 / 16]


def test_catch_alls_earn_only_when_allowed():
    queries = [Query(Rule.parse("$1 do $2 -> $1 can $2"), HELD_OUT)]
    assert oracle(16, 0).score(queries) == [0]
    assert oracle(16, 0, catch_alls=True).score(queries) == [1]


@pytest.fixture
def pairs(corpus):
    return corpus.draw(random.Random(0))


@pytest.fixture
def queries(pairs):
    return [Query(align_and_match(shared_mask(s, t), s, t), home) for s, t, home in pairs[:20]]


@pytest.fixture
def data():
    sample = build_sample()
    return ParaphraseDataModule(replace(sample, train=sample.train[:400]))


@pytest.fixture
def alpha(data, size):
    """Untrained, and the same every time."""
    torch.manual_seed(0)
    module = Generator(network=asdict(size) | {"vocabulary": 100, "min_clusters": 4})
    module.prepare(data)
    return module


@pytest.fixture
def build(alpha, data, pairs):
    def build(pairs=pairs, **settings):
        evaluator = RuleEvaluator(alpha, data, tau=0.01, catch_alls=True, **settings)
        evaluator.use(pairs)
        return evaluator

    return build


def test_batched_and_cached_scores_equal_single_uncached_ones(build, queries):
    evaluator = build()
    scores = evaluator.score(queries)
    assert len(set(scores)) > 3
    misses = evaluator.misses
    assert evaluator.score(queries) == scores
    assert evaluator.misses == misses
    assert [build().score([query])[0] for query in queries] == scores


def test_the_cache_is_bounded(build, queries):
    small = build(cache_size=7)
    assert small.score(queries) == build().score(queries)
    assert len(small.cache_state()["keys"]) == 7


def test_a_cache_serves_only_the_generator_and_data_that_filled_it(build, queries, alpha, pairs):
    first, twin, other_data = build(), build(), build(pairs[1:])
    scores = first.score(queries)
    twin.merge_cache(first.cache_state())
    assert (twin.score(queries), twin.misses) == (scores, 0)
    with torch.no_grad():
        alpha.network.gate.bias += 5
    for stranger in (other_data, build()):
        with pytest.raises(ParalabError, match="another PG_α or from other data"):
            stranger.merge_cache(first.cache_state())
    assert first.pg_alpha.network.gate.bias != alpha.network.gate.bias


@pytest.mark.parametrize(
    ("hints", "hinted", "cluster", "expected"),
    [
        ("closest", 1, 0, "should"),
        ("best", 1, 0, "can"),
        ("best", 0, 0, "do"),
        ("closest", 1, 2, "do"),
    ],
)
def test_pg_betas_hint_never_comes_from_the_pairs_own_cluster(hints, hinted, cluster, expected):
    rules = Rulebook([Entry(CAN, 0.9), Entry(SHOULD, 0.1)], origins={CAN: 1, SHOULD: 2})
    beta = Generator(rules, hints=hints, hinted=hinted)
    pair = Pair(split_words("how do i go"), split_words("how should i go"), cluster)
    assert beta.draft(pair, random.Random(0)) == ("how", expected, "i", "go")
