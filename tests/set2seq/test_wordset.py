import random

import pytest

from paralab.set2seq.settings import WordSetSettings
from paralab.set2seq.wordset import Lexicon, WordSetConstructor, textrank

SENTENCES = ["Can I buy a big car?", "Can I purchase a large car?", "Can two of us not go?"] * 3


def constructor(**settings):
    settings = WordSetSettings(**settings)
    return WordSetConstructor(Lexicon.of(SENTENCES, settings), settings)


@pytest.mark.parametrize(
    ("settings", "keywords"),
    [
        ({}, "Why not buy big Volvo"),
        ({"stopwords": "all"}, "buy big Volvo"),
        ({"keywords": "idf", "share": 0.25}, "Why Volvo"),
    ],
)
def test_each_way_to_choose_keywords(settings, keywords):
    assert constructor(**settings).keywords("Why can I not buy a big Volvo?") == keywords.split()


def test_textrank_favours_the_word_with_most_neighbours():
    text = "red car blue car old car"
    ranks = textrank(text.split())
    assert max(ranks, key=ranks.get) == "car"
    assert constructor(keywords="textrank", share=0.25).keywords(text) == ["car"] * 3


def test_a_text_of_stop_words_keeps_them():
    assert constructor(stopwords="all").keywords("Who are you?") == ["Who", "are", "you"]


def test_common_synonyms_are_the_corpuss_words_and_spare_names_numbers_and_negations():
    words = ["buy", "big", "Buy", "two", "not", "us", "can"]
    found = constructor(replacement=1.0).replace(words, random.Random(0))
    assert found == ["purchase", "large", *words[2:]]


def test_forms_adds_the_corpuss_other_words_of_the_same_stem():
    settings = WordSetSettings(synonyms="forms", replacement=1.0)
    sentences = [*SENTENCES, *["Who is buying cars, having bought none?"] * 3, "He buys."]
    forms, rng = WordSetConstructor(Lexicon.of(sentences, settings), settings), random.Random(0)

    def drawn(word):
        return {forms.replace([word], rng)[0] for _ in range(50)}

    assert drawn("buy") == {"buying", "purchase"}  # "buys" is too rare
    assert drawn("buys") == {"buy", "buying"}
    assert drawn("cars") == {"car"}
    assert [drawn(word) for word in ("Cars", "having")] == [{"Cars"}, {"having"}]


def test_the_papers_way_draws_from_every_sense_afresh():
    paper, rng = constructor(synonyms="all", replacement=None), random.Random(0)
    drawn = {paper.replace(["car"], rng)[0] for _ in range(200)}
    assert {"car", "automobile", "gondola"} <= drawn
