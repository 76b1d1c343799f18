"""A plain table of synonyms from WordNet, so that a trained model needs no WordNet."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from nltk.stem.snowball import EnglishStemmer

from paralab.data.wordnet import load_wordnet

Synonyms = dict[str, list[str]]

# Sentences of the corpus that must use a word before it is offered as a synonym.
MIN_USES = 3


def all_synonyms(words: Collection[str]) -> Synonyms:
    """The one-word lemmas of every sense, as the paper's code takes them."""
    wordnet, table = load_wordnet(), {}
    for word in words:
        names = {name.lower() for sense in wordnet.synsets(word) for name in sense.lemma_names()}
        table[word] = sorted(name for name in names if "_" not in name and name != word)
    return {word: names for word, names in table.items() if names}


def common_synonyms(counts: Mapping[str, int], protected: Collection[str]) -> Synonyms:
    """Words of the corpus whose usual sense is the same. Other senses make "can" "buttocks"."""
    wordnet = load_wordnet()

    @cache
    def usual_sense(word: str) -> Any:
        # Only a base form has lemmas, so no plural or tense is lost in a swap.
        lemma = max(wordnet.lemmas(word), key=lambda lemma: lemma.count(), default=None)
        if lemma is None or lemma.name() != word or not lemma.count():
            return None
        sense = lemma.synset()
        return None if sense.lexname() == "noun.quantity" or "cardinal" in _kinds(sense) else sense

    table = {}
    for word in counts:
        if word.isalpha() and word not in protected and (sense := usual_sense(word)):
            table[word] = [
                name
                for name in sorted(sense.lemma_names())
                if name != word and name.isalpha() and name not in protected
                if counts.get(name, 0) >= MIN_USES and usual_sense(name) == sense
            ]
    return {word: names for word, names in table.items() if names}


def synonyms_and_forms(counts: Mapping[str, int], protected: Collection[str]) -> Synonyms:
    """The common synonyms, and the corpus's other words of the same stem: charged for charge."""
    stem, synonyms = EnglishStemmer().stem, common_synonyms(counts, protected)
    stems = {word: stem(word) for word in counts if word.isalpha() and word not in protected}
    forms = defaultdict(set)
    for word in stems:
        if counts[word] >= MIN_USES:
            forms[stems[word]].add(word)
    table = {word: forms[stems[word]].union(synonyms.get(word, ())) - {word} for word in stems}
    return {word: sorted(names) for word, names in table.items() if names}


def _kinds(sense: Any) -> set[str]:
    """Number words are adjectives that WordNet files as similar to "cardinal"."""
    return {name for similar in sense.similar_tos() for name in similar.lemma_names()}
