import pytest
from hypothesis import given
from hypothesis import strategies as st

from paralab.text.marks import Marked
from paralab.text.slots import slot_fault, without_labels

LABELS = [
    "(city)",
    "(fromloc.city_name)",
    "(city:Kristiania)",
    '{"entity": "city", "role": "origin. Or not"}',
    '[{"entity": "city"}, {"entity": "stop", "value": ["a"]}]',
]


@pytest.mark.parametrize("label", LABELS)
def test_a_slot_comes_back_letter_for_letter(label):
    marked = Marked(f"book a flight from [oslo]{label} today")
    assert marked.text == "book a flight from oslo today" and marked.phrases == ["oslo"]
    assert marked.restore("Oslo is where I start") == f"[oslo]{label} is where I start"
    assert marked.restore("book a flight from Bergen") is None


@pytest.mark.parametrize(
    "target", ["https://a.example/b", "setup.md", "#top", "docs/a", "mailto:a", "a.rst", "LICENSE"]
)
def test_a_link_is_no_slot(target):
    source = f"Read [the guide]({target}) first."
    assert without_labels(source) == source
    assert slot_fault(source, f"First read [the manual]({target}).") is None
    assert Marked(source).restore("The guide comes first.") == f"[The guide]({target}) comes first."


@pytest.mark.parametrize(
    ("source", "plain"),
    [
        ("give it [6](value) of [6](best)", "give it {slot1} of 6"),
        ("add it to [my](owner) list [my jams](list)", "add it to my list {slot1}"),
        ("rate [this](which) a 0 for this book", "rate {slot1} a 0 for this book"),
        ("wake me at [7](hour)am, {slot1}", "wake me at {slot2}am, {slot1}"),
        ("[tea](drink) or more [tea](drink)", "tea or more tea"),
    ],
)
def test_a_value_that_could_be_mistaken_gets_a_placeholder(source, plain):
    marked = Marked(source)
    assert marked.text == plain and marked.restore(f"now {plain}") == f"now {source}"


ROUTE = "fly from [Oslo](a) to [Lima](b) on [Monday](c)"


@pytest.mark.parametrize(
    ("source", "output", "fault"),
    [
        (ROUTE, "on [Monday](c) fly to [Lima](b) from [Oslo](a)", None),
        (ROUTE, "fly from [Lima](b) to [Oslo](a) on [Monday](c)", "another role"),
        (ROUTE, "fly [Oslo](a) [Lima](b) on [Monday](c)", "another role"),
        (ROUTE, "fly from [Oslo](a) on [Lima](b) [Monday](c)", "another role"),
        (ROUTE, "fly from [Oslo](a) to [Lima](ville) on [Monday](c)", "loses the slot [Lima](b)"),
        (ROUTE, f"{ROUTE} at [9](d)", "adds the slot [9](d)"),
        ("fly to [Lima](b)", "visit [Lima](b)", None),
        ("fly to [Lima](b)", "fly from [Lima](b)", "another role"),
        ("add it to [my](a) [mix](b)", "put it on [my](a) [mix](b)", None),
        ("I want to fly to [Lima](b)", "I want to fly out of [Lima](b)", "another role"),
        ("a flight from [Oslo](a)", "a flight for [Oslo](a)", "another role"),
        ("from account [A](a) to account [B](b)", "to account [A](a) from account [B](b)", "role"),
        ("I want to hear [jazz](a) from [Moby](b)", "I want [jazz](a) by [Moby](b)", None),
        ("play [Go](a) by [Moby](b)", "play [Moby](b)'s [Go](a)", None),
        ("rate it [2](a) of [6](b)", "rate it [6](b) of [2](a)", "another role"),
        ("[ann](a) paid [bo](b)", "[bo](b) paid [ann](a)", "another role"),
        ("go from {a} to {b}", "go to {a} from {b}", "another role"),
        ("go from {a} to {b}", "go to {b} from {a}", None),
    ],
)
def test_a_slot_keeps_its_role(source, output, fault):
    found = slot_fault(source, output)
    assert fault in found if fault else found is None


def test_a_retrieved_sentence_brings_no_slots_of_its_own():
    assert Marked("fly to [Lima](city)").restore("go to [Lima](city)") is None


WORDS = st.sampled_from(
    ["a", "to", "from", "7", "my", "x1", "{p}", "[a](s)", "[7](n)", "[my a](t)"]
)


@given(st.lists(WORDS, min_size=1, max_size=7), st.randoms(use_true_random=False))
def test_whatever_is_restored_has_the_same_slots(words, rng):
    marked = Marked(source := " ".join(words))
    assert marked.restore(marked.text) == source
    shuffled = rng.sample(marked.text.split(), len(marked.text.split()))
    if output := marked.restore(" ".join(shuffled)):
        assert sorted(output.split()) == sorted(source.split())
