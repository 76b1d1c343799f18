import pytest
from hypothesis import given
from hypothesis import strategies as st

from paralab.text.sentence import Sentence
from paralab.text.words import shared_spans, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("What's C++?", "what 's c++ ?"),
        ("What’s C#?", "what 's c# ?"),
        ("I don't have 1,000.50 in the U.S.", "i don't have 1,000.50 in the u.s ."),
        ("See https://a.example/b?c=d.", "see https://a.example/b?c=d ."),
        ("cafe\u0301\u00a0👍🏽", "café 👍🏽"),
        (" \t", ""),
    ],
)
def test_splitting(text, words):
    assert split_words(text) == tuple(words.split())


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Z"]) | st.just(" ")))
def test_a_sentence_renders_as_it_was_written(text):
    sentence = Sentence(text)
    assert sentence.render(range(len(sentence.words))).strip() == text.strip()


@pytest.mark.parametrize(
    ("source", "rewording", "expected"),
    [
        ("How do I fix my iPhone?", "how can i fix my iphone ?", "How can I fix my iPhone?"),
        ("Should I go?", "why should i go ?", "Why should I go?"),
        ("iOS is what?", "what is ios ?", "What is iOS?"),
        ("Delhi is where?", "where is delhi ?", "Where is Delhi?"),
        ("how do i go", "how can i go", "how can i go"),
        ('What does "x" mean?', 'what is meant by " x " ?', 'What is meant by "x"?'),
    ],
)
def test_a_rewording_takes_the_writers_capitals(source, rewording, expected):
    spelling = {word: word for word in ("should", "how", "what", "is")} | {"i": "I"}
    assert Sentence(source).restore(tuple(rewording.split()), spelling) == expected


def test_shared_runs_come_longest_first_and_do_not_overlap():
    assert shared_spans(tuple("abxabc"), tuple("abcab")) == [(3, 0, 3), (0, 3, 2)]
