import pytest

from paralab.inference.checks import Guard
from paralab.text.terms import find_terms

# A source, a rewording that keeps its meaning, and some that do not.
CASES = [
    [
        "Is C++ worth $3.50 at the café?",
        "At the café, is C++ really worth $3.50?",
        "Is C worth $3.50 at the café?",
        "Is C++ worth $3.505 at the café?",
        "Is C++ worth 3.50 at the café?",
        "Is C++ worth $3.50 at the cafe?",
    ],
    [
        "Why isn’t my card working in São Paulo?",
        "Why does my card not work in São Paulo?",
        "Why is my card working in São Paulo?",
        "Why isn't my card never working in São Paulo?",
        "Why isn't my card working in Paulo São?",
        "Why isn't my Visa card working in São Paulo?",
    ],
    [
        "How do I fly from Paris to Rome?",
        "What is the best way to fly to Rome from Paris?",
        "How do I fly from Rome to Paris?",
        "How do I fly to Paris from Rome?",
        "How do I fly between Paris and Rome?",
        "How do I fly to Rome from Paris to Rome?",
        "How do I fly from Paris to Rome in 2 hours?",
    ],
    [
        "how to convert a string to an int",
        "how do i turn a string into an int",
        "convert an int to a string",
    ],
    ["Is 5 cold?", "Does 5 count as cold?", "Is -5 cold?", "Is $5 cold?", "Is 5 million cold?"],
    ["Why is 5 - 3 two?", "How is 5 - 3 two?", "Why is 5 / 3 two?", "Why is 5 - 3 three?"],
    ["Is Paris Safe For Me?", "Am I safe in Paris?", "Is Rome Safe For Me?"],
    ["Is it hot in May?", "Does it get hot in May?", "Is it hot?"],
    [
        "Go from San Diego to San Jose",
        "Go to San Jose from San Diego",
        "Go to San Diego from San Jose",
    ],
    ["Did Ann pay Bo?", "Was Bo paid by Ann?", "Did Bo pay Ann?"],
    ["Is tea better than coffee?", "Does tea beat coffee?", "Is coffee better than tea?"],
    ["Should I eat before running?", "Must I eat before running?", "Should I eat after running?"],
    ["Are cats and dogs friends?", "Are dogs and cats friends?", "Are cats and dogs not friends?"],
    ["Oslo is cold.", "It is cold in Oslo.", "It is cold."],
    ["Why does f(a, b) fail?", "What makes f(a, b) fail?", "Why does f(b, a) fail?"],
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_terms_negations_and_directions_must_survive(case):
    source, sound, *unsound = case
    assert Guard(source).passes(sound)
    assert not [text for text in unsound if Guard(source).passes(text)]


def test_an_opening_word_may_change_if_it_is_known_to_be_no_name():
    assert not Guard("Explain tides.").passes("Describe tides.")
    assert Guard("Explain tides.", is_ordinary=lambda word: True).passes("Describe tides.")


def test_a_kept_phrase_is_found_in_any_case_and_only_whole():
    guard = Guard("What is the best way to start?", keep=["Best  Way", "art"])
    assert guard.terms == ["best way"]
    assert guard.passes("Best way to begin?") and not guard.passes("What way is best to start?")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        (
            "See https://a.example/b?c=1, or ask me@a.example.",
            ["https://a.example/b?c=1", "me@a.example"],
        ),
        ("Use `a = b`, my_list or --force", ["`a = b`", "my_list", "--force"]),
        ("Is Ada's 50% enough for the US?", ["50%", "Ada", "US"]),
        ("How Do I Learn The Piano?", []),
        ("WHY IS IT SO LOUD?", []),
        ("Which book(s) and/or films do I like 🙂?", ["🙂"]),
    ],
)
def test_what_counts_as_a_term(text, terms):
    assert find_terms(text) == terms
