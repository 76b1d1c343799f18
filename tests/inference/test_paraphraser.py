"""The stage that all methods share, around a model that swaps words by a table."""

import itertools
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paralab.errors import ParalabError
from paralab.inference.guard import Masked
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import DecodingSettings, SelectionSettings
from paralab.text.paragraph import Paragraph

SWAPS = [("big", "large"), ("big", "huge"), ("fast", "quick"), ("Big Ben", "a clock")]


@dataclass
class Swapper(Paraphraser):
    def refusal(self, text):
        return None if text else "it has no words"

    def _can_write(self, word):
        return word.isascii()

    def draw(self, texts, n, seed):
        written = [[t.replace("clock", "watch").replace(*swap) for swap in SWAPS] for t in texts]
        assert all(text.isascii() and "://" not in text for text in texts)
        return [Draw([Candidate(text, 0.5) for text in own], own) for own in written]


@pytest.fixture
def model():
    return Swapper(decoding=DecodingSettings(selection=SelectionSettings(selector=None)))


def texts(answer):
    return [paraphrase.text for paraphrase in answer.paraphrases]


def test_fewer_than_asked_is_said_and_the_input_is_never_returned(model):
    some, none = model.answers(["It is big.", "It is small."], n=5)
    assert sorted(texts(some)) == ["It is huge.", "It is large."] and "2 of 5" in some.shortfall
    assert not none.paraphrases and "no acceptable" in none.shortfall


def test_a_paragraph_is_reworded_sentence_by_sentence(model):
    [answer] = model.answers(["Dr. Ito is fast.  It rains!\n\nIs it big?"], n=2)
    assert sorted(texts(answer)) == [
        f"Dr. Ito is quick.  It rains!\n\nIs it {word}?" for word in ("huge", "large")
    ]
    assert answer.shortfall.startswith("sentence 2 is left as it was")


def test_what_the_model_cannot_write_comes_back(model):
    source = "Is the café at https://a.example/big_1 fast, 日本語 🙂 or `big. Cat`?"
    assert texts(*model.answers([source], n=5)) == [source.replace("fast", "quick")]


def test_a_kept_phrase_that_the_model_always_changes_is_hidden_from_it(model):
    assert texts(*model.answers(["A fast clock."], keep=["clock"])) == ["A quick clock."]
    assert texts(*model.answers(["A clock."])) == ["A watch."]


def test_an_endless_input_streams(model):
    answers = model.answers(f"Room {n} is big." for n in itertools.count())
    assert "Room 199 is" in texts(next(itertools.islice(answers, 199, None)))[0]


def test_a_huge_text_is_refused(model):
    [answer] = model.answers(["It is big. " * 2000])
    assert not answer.paraphrases and "20,000" in answer.shortfall


def test_a_huge_word_is_refused(model):
    [answer] = model.answers(["Is a" + "_" * 19_000 + " big?"])
    assert "a sentence may have 1,000" in answer.shortfall


@pytest.mark.parametrize(
    "text", ["He is No. 1 here.", "See vol. 2 by J. Doe.", "Yahoo! is a site.", "Run `a. B` now."]
)
def test_not_every_mark_ends_a_sentence(text):
    for bullet in ("", " ", "- "):
        assert Paragraph(f"{bullet}{text} Next?").sentences == [text, "Next?"]


@pytest.mark.parametrize("output", ["open x1 or x2", "open box1", "open x1s"])
def test_no_stand_in_is_left_in_an_output(output):
    assert Masked("open `a`", str.isascii).restore(output) is None


def test_a_users_setting_beats_the_preset(model):
    assert model.under("fast").decoding.search.width == 4
    model.overridden = {"search.width"}
    assert model.under("fast").decoding.search.width == model.decoding.search.width != 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "good"}, "paper, fast, best"),
        ({"novelty": 2}, "from 0 to 1"),
        ({"novelty": float("nan")}, "from 0 to 1"),
        ({"novelty": 0.5, "preset": "paper"}, "which is off"),
        ({"keep": "big"}, "list"),
        ({"keep": [" "]}, "blank"),
        ({"seed": None}, "whole numbers"),
        ({"n": 2.0}, "whole numbers"),
        ({"novelty": "0.5"}, "must be a number"),
        ({"rules": ["a -> b"]}, "Only a RULER"),
        ({"rule": "a -> b"}, "no option 'rule'"),
    ],
)
def test_a_wrong_option_is_explained_at_once(options, cause, model):
    with pytest.raises(ParalabError, match=cause):
        model.answers([], **options)


PARTS = [
    "a",
    "B",
    "x1",
    "é",
    "e",
    "日",
    ".",
    "?",
    "`",
    "(",
    ")",
    "-",
    "1",
    " ",
    " ",
    "\n",
    "www.a.b",
]
ANY_TEXT = st.lists(st.sampled_from(PARTS), max_size=14).map("".join)


@given(ANY_TEXT)
def test_a_paragraph_joins_into_its_text(text):
    paragraph = Paragraph(text)
    assert paragraph.join(paragraph.sentences) == text.strip()


@given(ANY_TEXT)
def test_a_copy_of_a_masked_text_is_restored_to_it(text):
    masked = Masked(text, str.isascii)
    assert masked.restore(masked.text).split() == text.split()


def test_a_sentence_in_capitals_is_reworded_in_capitals(model):
    loud, quiet = model.answers(["IS MY PC FAST?", "Is my pc fast?"])
    assert (texts(loud), texts(quiet)) == (["IS MY PC QUICK?"], ["Is my pc quick?"])


def test_a_closing_emoji_is_no_sentence(model):
    [answer] = model.answers(["Is it fast? 😀"])
    assert texts(answer) == ["Is it quick? 😀"] and not answer.shortfall


def test_half_of_a_stand_in_is_refused():
    masked = Masked("Open https://a.example now", str.isascii)
    assert masked.restore("Visit x1 now") and not masked.restore("Visit x1 with x?")
    assert Masked("Is x at https://a.example now", str.isascii).restore("Does x1 have x?")
