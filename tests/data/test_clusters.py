import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paralab.data.clusters import GIANT, Joiner
from paralab.data.splits import split_clusters
from paralab.errors import ParalabError
from paralab.text.words import alphanumeric_key, strict_key

SENTENCES = st.text("abAB ?", min_size=1, max_size=3)
SIGNS = [("<", "Under"), (">", "Over")]
CLUSTERS = [[f"a {n}", f"b {n}", f"c {n}"] for n in range(200)]


def joined(pairs):
    joiner = Joiner()
    for pair in pairs:
        joiner.add(pair)
    return joiner.finish()


def join_pairs(pairs):
    clusters = joined(pairs)
    return clusters.whole, clusters.lone


@pytest.mark.parametrize(
    "variant",
    [
        "ISN'T THE CAFÉ OPEN",
        "Isn’t  the café open ?!",
        "Isnt the cafe\u0301 open",
        "“Isn't the-café - open…”",
    ],
)
def test_key_ignores_case_punctuation_spacing_and_unicode_form(variant: str) -> None:
    assert strict_key(variant) == strict_key("Isn't the café open?")


@pytest.mark.parametrize(
    ("one", "other"), [("iPhone 6", "iPhone 7"), ("你好", "再见"), ("काम", "कम"), ("a b", "b a")]
)
def test_both_keys_tell_other_wordings_apart(one: str, other: str) -> None:
    assert strict_key(one) != strict_key(other)
    assert alphanumeric_key(one) != alphanumeric_key(other)


@pytest.mark.parametrize(
    "signs",
    [
        ("C", "C++", "C#", "C--"),
        ("1.5", "15", "1,5", "1/5", "1-5", "1:5", "1 5", ".15", "-15", "15%", "15'", '15"', "1⁵"),
        ("x > 5", "x < 5", "x = 5", "x != 5", "x ≠ 5", "x - 5", "x * 5", "x 5"),
        ("$20", "£20", "20€", "20°"),
        ("(a+b)*c", "a+b*c"),
        (".NET", "NET"),
        ("$.99", "$99", "-.99", "-99", "9, 9", "99", "99!"),
        ("x - y", "xy"),
        ("O- blood", "O+ blood", "O blood"),
        ("it 🙂", "it 🙁"),
    ],
)
def test_a_sign_makes_another_sentence_but_not_one_for_another_split(signs):
    texts = [f"Is {sign} good?" for sign in signs]
    assert len(set(map(strict_key, texts))) == len(texts)
    assert len({alphanumeric_key(text).replace("\u0338", "") for text in texts}) == 1


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text("aB15 ,;:'\"?.!", max_size=8))
def test_a_sentence_has_one_key_with_and_without_a_closing_ellipsis(text):
    assert strict_key(text + "…") == strict_key(text)


def test_pairs_join_through_any_spelling_and_keep_the_commonest() -> None:
    pairs = [("a", "b?"), ("B", "c"), ("d", "b?"), ("x", "y"), ("Lone", "lone!")]
    assert join_pairs(pairs) == ([["a", "b?", "c", "d"], ["x", "y"]], 1)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(SENTENCES, SENTENCES), max_size=12), st.randoms(use_true_random=False))
def test_joining_keeps_pairs_together_in_any_order(
    pairs: list[tuple[str, str]], rng: random.Random
) -> None:
    clusters, lone = join_pairs(pairs)
    home = {strict_key(s): n for n, cluster in enumerate(clusters) for s in cluster}
    assert len(home) == sum(map(len, clusters))
    for first, second in pairs:
        if strict_key(first) != strict_key(second):
            assert home[strict_key(first)] == home[strict_key(second)]
    assert join_pairs((b, a) for a, b in rng.sample(pairs, len(pairs))) == (clusters, lone)


def test_a_giant_is_cut_into_sentences_that_were_paired_with_one_centre():
    chain = [(f"s {n}", f"s {n + 1}") for n in range(GIANT + 50)]
    found = joined([*chain, ("x", "y")])
    assert (found.whole, found.giants) == ([["x", "y"]], [GIANT + 51])
    assert sorted(sum(found.pieces + found.unpaired, [])) == sorted({*sum(chain, ())})
    for piece in found.pieces:
        numbers = [int(text[2:]) for text in piece]
        assert max(numbers) - min(numbers) <= 2
    assert joined([("y", "x"), *(pair[::-1] for pair in reversed(chain))]) == found


def test_pieces_are_held_out_only_when_whole_clusters_run_out():
    _, valid, test = split_clusters(CLUSTERS[:15], seed=0, last=CLUSTERS[15:])
    whole = [sorted(cluster) in CLUSTERS[:15] for cluster in test + valid]
    assert whole == [True] * 15 + [False] * 5


def test_a_corpus_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("paralab.data.clusters.MOST_SENTENCES", 3)
    with pytest.raises(ParalabError, match="--max-clusters"):
        joined([("a", "b"), ("c", "d")])


def test_split_deals_each_cluster_once_and_shuffles() -> None:
    train, valid, test = split_clusters(CLUSTERS, seed=0)
    assert (len(train), len(valid), len(test)) == (180, 10, 10)
    assert sorted(map(sorted, train + valid + test)) == sorted(CLUSTERS)
    assert {cluster[0][0] for cluster in train} == {"a", "b", "c"}
    assert train != sorted(train, key=min)


def test_split_depends_on_the_seed_alone() -> None:
    backwards = [cluster[::-1] for cluster in reversed(CLUSTERS)]
    assert split_clusters(backwards, seed=0) == split_clusters(CLUSTERS, seed=0)
    assert split_clusters(CLUSTERS, seed=1) != split_clusters(CLUSTERS, seed=0)


def test_no_split_is_left_empty() -> None:
    assert [len(split) for split in split_clusters(CLUSTERS[:3], seed=0)] == [1, 1, 1]
    with pytest.raises(ParalabError, match="Found 2 paraphrase cluster"):
        split_clusters(CLUSTERS[:2], seed=0)


@pytest.mark.parametrize("seed", range(10))
def test_clusters_that_differ_in_a_sign_share_a_split(seed):
    twins = [[f"Is x {sign} {n}?", f"{word} {n}"] for n in range(30) for sign, word in SIGNS]
    splits = split_clusters(twins, seed)
    assert [len(split) for split in splits] == [52, 4, 4]
    keys = [{alphanumeric_key(text) for cluster in split for text in cluster} for split in splits]
    assert len(set.union(*keys)) == sum(map(len, keys))
