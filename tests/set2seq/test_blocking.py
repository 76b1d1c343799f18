from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import pytest
import torch

from paralab.config import build_settings
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.search import search
from paralab.inference.selection import Candidate
from paralab.inference.settings import SearchSettings
from paralab.set2seq.blocking import Blocking
from paralab.set2seq.roundtrip import Leg, RoundTrip, RoundTripParaphraser
from paralab.set2seq.settings import TextSettings, TripDecodingSettings

WORDS = "one two three four five six seven eight nine ten"
SYNONYMS = {word: f"{word}ish" for word in WORDS.split()}


class Words:
    """Pieces that are whole words."""

    end = 0

    def __init__(self):
        self.words = ["</s>", "<s>", "the", "Rome", "Two", "दो", *SYNONYMS, *SYNONYMS.values()]
        self.ids = {f"▁{word}": n for n, word in enumerate(self.words)}
        self.size = len(self.ids)

    def encode(self, texts):
        return [[self.words.index(word) for word in text.split()] for text in texts]


class Place(NamedTuple):
    place: torch.Tensor

    def select(self, rows):
        return Place(self.place[rows])


class Copier:
    """It writes WORDS. Each may give way to its synonym, or to a `rival`, at a cost."""

    start_token, end_token = 1, 0

    def __init__(self, pieces, costs, rival=None):
        self.table = torch.full((11, pieces.size), -torch.inf)
        self.table[10, 0] = 0
        for place, (word, cost) in enumerate(zip(SYNONYMS, costs, strict=True)):
            self.table[place, pieces.words.index(word)] = 0
            self.table[place, pieces.words.index(rival or SYNONYMS[word])] = -cost

    def encode(self, source):
        return Place(torch.zeros(1, dtype=torch.long))

    def step(self, tokens, state):
        return self.table[state.place], Place(state.place + 1)


def best(costs, novelty, rival=None, bonus=2.0):
    pieces = Words()
    blocking = Blocking(Copier(pieces, costs, rival), pieces, [WORDS], bonus, novelty, "cpu")
    found = search(blocking, None, torch.tensor([20]), SearchSettings(width=64))
    hypothesis = blocking.settle(found)[0][0]
    return [pieces.words[token] for token in hypothesis.tokens], hypothesis.log_probability


def test_one_change_is_made_where_it_costs_least_and_keeps_its_own_probability():
    words, log_probability = best([3, 3, 3, 3, 3, 1, 3, 3, 3, 3], novelty=0)
    assert " ".join(words) == WORDS.replace("six", "sixish")
    assert log_probability == pytest.approx(-1)


def test_after_a_single_change_the_rest_is_copied():
    pieces = Words()
    blocking = Blocking(Copier(pieces, [1] * 10), pieces, [WORDS], 2.0, 0, "cpu")
    [found] = search(blocking, None, torch.tensor([20]), SearchSettings(width=64))
    changes = [[pieces.words[t].endswith("ish") for t in h.tokens] for h in found]
    # Two words side by side make two new pairs, as one does.
    assert max(map(sum, changes)) == 2 and sum(sum(own) == 1 for own in changes) == 10


@pytest.mark.parametrize(("novelty", "wanted"), [(0, 2), (0.4, 4), (1, 6)])
def test_novelty_sets_the_number_of_new_pairs(novelty, wanted):
    words, _ = best([1] * 10, novelty)
    assert len(set(pairwise(["", *words])) - set(pairwise(["", *WORDS.split()]))) == wanted


def test_a_change_that_costs_more_than_it_earns_is_not_made():
    words, log_probability = best([5] * 10, novelty=0)
    assert (" ".join(words), log_probability) == (WORDS, -4)


@pytest.mark.parametrize("rival", ["Rome", "Two"])
def test_a_new_capital_is_no_rewording(rival):
    assert " ".join(best([1] * 10, 0.5, rival)[0]) == WORDS


def test_a_script_without_capitals_has_new_words_too():
    assert "दो" in best([1] * 10, 0, "दो")[0]


def test_an_article_earns_nothing_but_the_pair_that_it_breaks():
    assert " ".join(best([3] * 10, 0, "the")[0]) == WORDS


def test_each_text_of_a_batch_is_steered_off_its_own_words(marian):
    trip, texts = RoundTrip.find(marian), ["How do I learn chess at home?", "is it hard to swim"]

    def written(texts, bonus=3.0):
        blocking = Blocking(trip.back, trip.pieces, texts, bonus, 0.5, "cpu")
        limits = torch.full((len(texts),), 60)
        found = search(blocking, trip.back.read(texts), limits, SearchSettings(width=3))
        return [[hypothesis.tokens for hypothesis in beam] for beam in found]

    assert written(texts) == [written([text])[0] for text in texts] != written(texts, 0)


@pytest.fixture
def searches(marian, selector, monkeypatch):
    """The searches that are made for a sentence for which nothing is found."""
    trip = RoundTrip.find(marian)
    forth = Leg(trip.legs["forth"].source, "translate English to {pivot}: ")
    trip = RoundTrip(forth, trip.legs["back"], trip.pieces, ["English", "French"])
    settings = {"blocking": 2, "selection.selector": str(selector)}
    decoding = build_settings(TripDecodingSettings, settings)
    model = RoundTripParaphraser(trip, TextSettings(), decoding=decoding)

    def made(blocking=2, **options):
        calls = []
        monkeypatch.setattr(type(model), "_search", lambda *args: calls.append(args[2:4]) or [[]])
        changed = replace(model, decoding=replace(decoding, blocking=blocking))
        assert changed.paraphrase(["Is chess hard?"], **options) == [[]]
        return calls

    made.model = model
    return made


def test_a_second_try_seeks_one_change_from_every_pivot(searches):
    second = [("English", 0), ("French", 0)]
    assert searches() == [("English", 0.5), *second]
    assert searches(novelty=0) == [("English", None), *second]


def test_nothing_is_blocked_without_a_selector_or_a_bonus(searches):
    assert searches(preset="fast") == [("English", None)]
    assert searches(blocking=0) == [("English", None), ("French", None)]


def test_the_papers_preset_leaves_the_texts_own_language(searches):
    assert searches(preset="paper") == [("French", None)]
    assert searches(preset="paper", blocking=0) == [("English", None)]


def test_the_second_try_adds_to_what_the_first_found(searches, monkeypatch):
    def attempt(model, hidden, request):
        texts = (
            ["Is chess tough?", "Is chess difficult?"] if model.is_modest else ["Is chess tough?"]
        )
        return {text: [Candidate(t, 0.9) for t in texts[::-1]] for text in hidden}

    monkeypatch.setattr(Paraphraser, "_attempt", attempt)
    [found] = searches.model.paraphrase(["Is chess hard?"], n=3)
    assert [p.text for p in found] == ["Is chess tough?", "Is chess difficult?"]
