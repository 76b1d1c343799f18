import pytest

from paralab.text.english import article_for, is_english, is_word, reworded_share


@pytest.mark.parametrize(
    "output",
    [
        "What is the best way, if I can not read a book?",
        "what's the best way if I can't read books",
        "What were the best ways if I cannot read the book?",
    ],
)
def test_articles_contractions_inflections_and_punctuation_reword_nothing(output):
    assert reworded_share("What is the best way if I cannot read a book?", output) == 0


def test_another_word_or_order_is_a_rewording():
    assert reworded_share("How do I learn?", "How can I learn?") == 0.25
    assert reworded_share("Can we go?", "Could we go?") == pytest.approx(1 / 3)
    assert reworded_share("Today we go.", "We go today.") == pytest.approx(2 / 3)


def test_non_words_and_foreign_words_are_told_from_english():
    english = ["biography", "heavier", "smartphone", "wifi", "well-known", "whom", "everyone"]
    others = ["biographie", "recieve", "fährt", "der", "voiture", "hola", "waitingfor", "x-qzv"]
    assert [word for word in english + others if is_word(word)] == english


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kubernetes helm rollback keeps failing", True),
        ("Is Ouagadougou near Bobo-Dioulasso?", True),
        ("Book a table at La Casa de Pepe", True),
        ("Wann fährt der nächste Zug nach Bonn?", False),
        ("¿Cuál es la mejor manera de aprender?", False),
        ("Как выучить Python?", False),
    ],
)
def test_a_sentences_language(text, expected):
    assert is_english(text) is expected


def test_the_article_follows_the_sound():
    after_an = ["apple", "hour", "umbrella", "unimportant", "honest", "onion", "urgent"]
    after_a = ["book", "unit", "user", "european", "one", "house", "utility", "uranium"]
    assert [word for word in after_an + after_a if article_for(word) == "an"] == after_an
