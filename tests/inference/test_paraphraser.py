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
from paralab.inference.selector import by_overlap
from paralab.inference.settings import DecodingSettings, SelectionSettings
from paralab.text.marks import Marked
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


def test_a_fuller_draw_is_only_for_what_a_cheaper_one_leaves_short(model, monkeypatch):
    def cheap(texts, n, seed):
        return [Draw.of([Candidate(text.replace("big", "vast"), 0.5)]) for text in texts]

    asked, full, model.decoding.selection.selector = [], model.draw, "any"
    monkeypatch.setattr("paralab.inference.paraphraser.load_selector", lambda *_: by_overlap)
    monkeypatch.setattr(Swapper, "_cheaper", lambda self, n: [cheap])
    monkeypatch.setattr(Swapper, "draw", lambda _, *a: asked.extend(a[0]) or full(*a))
    slight = "They all say that the house on the hill is big."
    found = list(map(texts, model.answers(["It is big.", "It is fast.", slight])))
    assert found[:2] == [["It is vast."], ["It is quick."]] and "vast" not in found[2][0]
    assert asked == ["It is fast.", slight]
    assert texts(*model.answers(["It is big."], n=3))[2] == "It is vast."  # it is not lost
    model.overridden = frozenset({"search.strategy"})
    assert texts(*model.answers(["It is big."])) != ["It is vast."]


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


DOCUMENT = """\
---
title: A big one

tags: big
---
## A big start

Run `big --fast` for the **big version** of the big app. See the [big guide](https://a.example/big)
if it is fast.

- The *default port* is big.
    - [ ] It is fast.

> It is big.
> It is very
> fast.

```sh
echo it is big
```

    It is big.

| It is big | It is fast |
|---|---|

**It is big.**
"""


@dataclass
class LastSwapper(Swapper):
    def draw(self, texts, n, seed):
        assert not any(mark in text for text in texts for mark in "*[]#|>`\n")
        written = [[new.join(t.rsplit(old, 1)) for old, new in SWAPS[::2]] for t in texts]
        return [Draw([Candidate(text, 0.5) for text in own], own) for own in written]


REWORDED = (
    DOCUMENT.replace("big app", "large app")
    .replace("\nif it is fast", " if it is quick")
    .replace("port* is big", "port* is large")
    .replace("] It is fast", "] It is quick")
    .replace("> It is big.\n> It is very\n> fast.", "> It is large.\n> It is very quick.")
    .replace("**It is big.**", "**It is large.**")
)


def test_in_markdown_only_the_prose_is_reworded_and_the_marks_come_back(model):
    [answer] = LastSwapper(decoding=model.decoding).answers([DOCUMENT])
    assert answer.to_plain() == REWORDED


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_markdown_file_redirected_is_that_file_reworded(
    model, paralab_command, monkeypatch, tmp_path, ending
):
    monkeypatch.setattr("paralab.methods.load", lambda *_: LastSwapper(decoding=model.decoding))
    (path := tmp_path / "doc.md").write_bytes(DOCUMENT.replace("\n", ending).encode())
    assert paralab_command("paraphrase", "model", "--input", path) == (0, REWORDED, "")


def test_redirected_text_has_a_line_for_each_line(model, paralab_command, monkeypatch, tmp_path):
    monkeypatch.setattr("paralab.methods.load", lambda *_: model)
    (path := tmp_path / "in.txt").write_text("It is fast.\n\n  It is fast.\nIt is small.\n")
    result = paralab_command("paraphrase", "model", "--input", path)
    assert (
        result.out == "It is quick.\n\n  It is quick.\nIt is small.\n" and "Input 4" in result.err
    )
    two = paralab_command("paraphrase", "model", "It is big.", "-n", 2).out
    assert sorted(two.strip().split("\t")) == ["It is huge.", "It is large."]
    listed = paralab_command("paraphrase", "model", "It is fast.", "--format", "list").out
    assert listed == "It is fast.\n  It is quick.\n"


def test_marked_words_stay_as_they_are(model):
    [answer, heading] = model.answers(["It is *big* and fast.", "# It is big"], n=5)
    assert texts(answer) == ["It is *big* and quick."] and "no prose" in heading.shortfall


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_a_slot_that_the_model_rewords_gets_a_stand_in(model, preset):
    [answer] = model.answers(["Is the [clock](item) fast at {hour}?"], n=5, preset=preset)
    assert texts(answer) == ["Is the [clock](item) quick at {hour}?"]


def test_indented_paragraphs_are_no_code(model):
    [answer] = model.answers(["    It is fast.\n\n    So is it fast?"])
    assert answer.to_plain() == "    It is quick.\n\n    So is it quick?"


@given(st.text("ab .!*_[]()`#>-|\\\n\r\t", max_size=40))
def test_any_markdown_is_whole_after_its_sentences_are_put_back(text):
    paragraph = Paragraph(text)
    assert paragraph.join(paragraph.sentences) == text.strip()
    for sentence in paragraph.sentences:
        marked = Marked(sentence)
        assert "\n" in sentence or marked.restore(marked.text) in (sentence, None)


@pytest.mark.parametrize("preset", ["best", "paper"])
@pytest.mark.parametrize(
    "text",
    [
        ":::tip\nIt is fast.\n:::",
        "Run this fast:\n    rm -r build\n    make all",
        "**Name:** a fast one\n**Size:** ten metres",
        "Term\n: A fast one.",
        "- A fast cat.\n- A fast dog.\n\n| a | b |\n|---|---|",
        "It calls __init__ fast.",
        "It is ~~slow~~ fast <!-- a note --> now.",
        "It is fast.[^1] So is *that*.",
        "<p>It is fast.</p>",
        "# of fast cars is all I need.",
    ],
)
def test_what_gives_a_text_its_shape_survives(text, preset):
    @dataclass
    class Quickener(Paraphraser):
        def draw(self, texts, n, seed):
            return [Draw.of([Candidate(t.replace("fast", "quick"), 0.5)]) for t in texts]

    model = Quickener(decoding=DecodingSettings(selection=SelectionSettings(selector=None)))
    assert texts(*model.answers([text], preset=preset)) == [text.replace("fast", "quick")]


@pytest.mark.parametrize(
    "text",
    [
        "Click [here](a.md) to be fast, or [here](b.md) to be slow.",
        "The fast sum is\n$$\na + b\n$$\nfor all rows.",
        "It is fast if x is\n    > 5 today.",
    ],
)
def test_what_could_come_back_wrong_is_left_alone(model, text):
    assert not texts(*model.answers([text]))
