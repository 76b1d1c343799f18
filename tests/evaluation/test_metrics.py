from itertools import zip_longest

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score

from paralab.data.wordnet import load_wordnet
from paralab.evaluation.metrics import Bleu, Copies, IBleu, LengthRatio, Meteor, SelfBleu
from paralab.evaluation.protocols import get_protocol

WORDS = st.sampled_from(["how", "How", "do", "I", "buy?", "car,", "auto"])
SENTENCES = st.lists(WORDS, min_size=1, max_size=9).map(" ".join)
ITEMS = st.tuples(SENTENCES | st.just(""), SENTENCES, st.lists(SENTENCES, min_size=1, max_size=3))
CORPORA = st.lists(ITEMS, min_size=1, max_size=6)
quick = settings(derandomize=True, deadline=None, max_examples=40)


def measure(metric, items) -> float:
    metric.update(*zip(*items, strict=True))
    return metric.compute().item()


@quick
@given(CORPORA, st.booleans())
def test_the_bleus_are_sacrebleus(items, lowercase):
    outputs, sources, references = zip(*items, strict=True)
    outputs = [output or source for output, source in zip(outputs, sources, strict=True)]
    streams = list(zip_longest(*references))
    bleu = sacrebleu.corpus_bleu(outputs, streams, lowercase=lowercase).score
    self_bleu = sacrebleu.corpus_bleu(outputs, [sources], lowercase=lowercase).score
    assert measure(Bleu(lowercase), items) == bleu
    assert measure(SelfBleu(lowercase), items) == self_bleu
    assert measure(IBleu(0.8, lowercase), items) == pytest.approx(0.8 * bleu - 0.2 * self_bleu)


@quick
@given(CORPORA, st.integers(0, 6))
def test_batches_and_merged_shards_score_like_one_update(items, cut):
    whole, batched, merged, shard = (get_protocol("ruler").metrics() for _ in range(4))
    columns = list(zip(*items, strict=True))
    head, tail = [column[:cut] for column in columns], [column[cut:] for column in columns]
    whole.update(*columns)
    batched.update(*tail)
    batched.update(*head)
    merged.update(*head)
    shard.update(*tail)
    for name, metric in merged.items():
        metric.merge_state(shard[name])
    assert batched.compute() == merged.compute() == whole.compute()


def test_meteor_is_the_mean_of_nltks():
    items = [
        ("How do I buy cars?", "x", ["Why not?", "How can I buy a car?"]),
        ("Is it big?", "x", ["Is it very big?"]),
    ]
    tokenized = [
        (["Why not ?", "How can I buy a car ?"], "How do I buy cars ?"),
        (["Is it very big ?"], "Is it big ?"),
    ]
    scores = [
        meteor_score([r.split() for r in references], output.split(), wordnet=load_wordnet())
        for references, output in tokenized
    ]
    assert measure(Meteor(), items) == pytest.approx(100 * sum(scores) / 2)


def test_meteor_counts_synonyms():
    same, synonym, unrelated = (
        measure(Meteor(), [(f"I want a {word}", "x", ["I want a car"])])
        for word in ["car", "auto", "fish"]
    )
    assert same == synonym > unrelated


def test_a_copy_may_differ_in_case_punctuation_and_spacing():
    outputs = ["Is it far?", "is  it far", "Is it near?", "Is it -far?"]
    assert measure(Copies(), [(output, "Is it far?", ["x"]) for output in outputs]) == 50


def test_length_ratio_is_of_all_tokens():
    items = [("Far?", "Is it far?", ["x"]), ("Go", "Go", ["x"])]
    assert measure(LengthRatio(), items) == 3 / 5


def test_a_blank_reference_does_not_lift_the_brevity_penalty():
    output, reference = "a b c d", "a b c d e f g h i j k l"
    padded = measure(Bleu(), [(output, "x", [reference, ""])])
    assert padded == measure(Bleu(), [(output, "x", [reference])]) < 20
