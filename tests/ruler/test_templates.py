import random

from paralab.data.pairs import Pair
from paralab.ruler.separator import CHUNK, Triples, template
from paralab.text.words import split_words


def test_a_template_keeps_the_small_words_and_collapses_the_rest():
    words = split_words("Taylor Swift: how old is the pop singer?")
    assert template(words) == (CHUNK, ":", "how", CHUNK, "is", "the", CHUNK, "?")


def test_a_triple_hides_the_form_from_the_input_and_the_meaning_from_the_exemplar(corpus):
    triples, rng, exact = Triples(corpus), random.Random(0), []
    for pair in triples.draw(rng):
        cluster, exemplar = corpus.clusters[pair.cluster], triples.exemplar(pair, rng)
        forms = set(map(template, cluster))
        assert template(pair.source) != template(pair.target) or len(forms) == 1
        assert exemplar not in cluster and template(exemplar) in forms
        exact.append(template(exemplar) == template(pair.target))
    assert 0.7 < sum(exact) / len(exact) < 0.9


def test_a_form_that_the_corpus_lacks_is_filled_with_other_words(corpus):
    target = split_words("Zorbing: to whom, and at what cost?")
    exemplar = Triples(corpus).exemplar(Pair(target, target, -1), random.Random(0))
    assert template(exemplar) == template(target) and {CHUNK, "zorbing"}.isdisjoint(exemplar)
