import pytest

from paralab.inference.guard import Guard
from paralab.text.sentence import Sentence
from paralab.text.spellings import respelled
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
    [
        "Of those, 130 people died, and another 600 recovered.",
        "Of those, 130 died and another 600 got well.",
        "Of those, 130 died and another 600 recovered. " * 2,
    ],
    [
        "I don't know where he lives and I don't know what he does.",
        "I do not know where he lives, and I do not know what he does.",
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
    assert Guard(source).changed_fact(sound) is None
    assert not [text for text in unsound if not Guard(source).changed_fact(text)]


def test_an_opening_word_may_change_if_it_is_known_to_be_no_name():
    assert Guard("Explain tides.", is_ordinary=lambda word: False).fault("Describe tides.")
    assert not Guard("Explain tides.").fault("Describe tides.")
    assert not Guard("Every Monday is long.").fault("Each Monday is long.")
    assert not Guard("Day-old cakes are cheap.").fault("Stale cakes are cheap.")
    assert not Guard("It'll be hard.").fault("It will be tough.")


def test_a_capital_that_only_opens_the_source_is_not_carried_into_the_output():
    for source, output in [
        ("We're sorry about it.", "About that, we're sorry."),
        ("Hand-thrown mug in blue.", "A hand-thrown mug in blue."),
        ("I'm sorry about it.", "About that, I'm sorry."),
    ]:
        assert Sentence(source).recase(Sentence(output)) == output


def test_a_kept_phrase_is_found_in_any_case_and_only_whole():
    guard = Guard("What is the best way to start?", keep=["Best  Way", "art"])
    assert guard.terms == ["best way"]
    assert not guard.fault("Best way to begin?")
    assert guard.fault("What way is best to start?") == 'it loses "best way"'


def test_only_a_new_word_must_be_english_and_only_if_the_source_is():
    assert not Guard("how do i fix teh kubelet?").fault("how can i repair teh kubelet?")
    assert "not an English word" in Guard("when is the train?").fault("when is der train?")
    assert not Guard("wann kommt der zug?").fault("wann erscheint der zug?")


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("Book 4 seats in NY.", "Reserve four seats in New York.", "Reserve 4 seats in NY."),
        ("Three go on May 6th.", "On May 6, 3 go.", "On May 6th, three go."),
        ("Open at 4pm, 2009-2013.", "From 4 pm, 2009 - 2013.", "From 4pm, 2009-2013."),
        ("Is 1 the one?", "Is it the one?", "Is it the one?"),
        ("Pay 35 now.", "Pay 3 5 now.", "Pay 3 5 now."),
        ("Call 50 people at 6 pm.", "At 6pm, call fifty people.", "At 6 pm, call 50 people."),
    ],
)
def test_numbers_and_terms_get_the_sources_spelling_back(source, output, expected):
    assert respelled(source, output) == expected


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


@pytest.mark.parametrize(
    ("source", "output", "fault"),
    [
        ("Play Abbey Road.", "Put on Abbey Road.", None),
        ("Play Abbey Road.", "Play Penny Lane.", 'it loses "Abbey Road"'),
        ("Bill Gates can fly.", "Gates is able to fly.", 'it loses "Bill Gates"'),
    ],
)
def test_the_verb_of_an_order_is_no_part_of_the_name_after_it(source, output, fault):
    assert Guard(source).fault(output) == fault


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("Come on August 21.", "Come on the 21st of August."),
        ("I was unable to book it.", "I could not book it."),
        ("The ticket costs$12.", "The ticket is $12."),
    ],
)
def test_a_number_or_a_negation_may_take_another_form(source, output):
    assert Guard(source).fault(respelled(source, output)) is None


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("You should not divide by zero.", "You should divide by zero."),
        ("The unusual plan is safe.", "The unusual plan is not safe."),
        ("The answer is no.", "The answer is yes."),
        ("I flew to Iran last year.", "Last year I flew to Ireland."),
        ("I need twenty chairs.", "I need twenty-five chairs."),
        ("He finished third in the race.", "He finished three races."),
        ("I bought 3 apples.", "I purchased the third apple."),
        ("I live in Texas.", "I live in a Texas-free zone."),
    ],
)
def test_what_only_resembles_another_form_is_refused(source, output):
    assert Guard(source).fault(respelled(source, output))


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("It is on Grant Street.", "Find it on Grant St.", "Find it on Grant Street."),
        ("Play it on the TV.", "Put it on the television.", "Put it on the TV."),
        ("Play it on the TV.", "Put it on the table.", "Put it on the table."),
        ("I live in Austria.", "My home is in Australia.", "My home is in Australia."),
    ],
)
def test_an_abbreviation_is_spelled_as_the_source_has_it(source, output, expected):
    assert respelled(source, output) == expected
