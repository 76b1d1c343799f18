import pytest

from paralab.errors import ParalabError
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.text.words import split_words

ENTRIES = [
    Entry(Rule.parse("how do i $1 -> how can i $1"), 0.5, 0.25, 12, "How do I use std::map?"),
    Entry(Rule.parse("# $1 -> number $1"), 0.4, support=3),
    Entry(Rule.parse("how $1 -> in what way $1"), 0.1),
    Entry(Rule.parse("a - > b : : $1 -> $ 5 $1"), 0.0),
]


def test_the_best_rule_that_changes_the_sentence_is_chosen():
    rulebook = Rulebook([*reversed(ENTRIES), Entry(Rule.parse("how $1 -> how $1"))])
    assert rulebook.choose(split_words("How do I go?")) == (
        ENTRIES[0],
        split_words("how can i go?"),
    )
    assert rulebook.choose(split_words("How so?")).entry == ENTRIES[2]
    assert rulebook.choose(split_words("Why?")) is None


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_file_reads_back_however_an_editor_saves_it(tmp_path, encoding, newline):
    path = tmp_path / "rules.txt"
    Rulebook(ENTRIES).write(path)
    path.write_text(path.read_text() + "\n", encoding=encoding, newline=newline)
    assert Rulebook.read(path).entries == ENTRIES


def test_a_bare_rule_that_a_person_adds_comes_first(tmp_path):
    path = tmp_path / "rules.txt"
    Rulebook(ENTRIES).write(path)
    path.write_text(path.read_text() + "How do I $1? -> Tell me how to $1.")
    assert str(Rulebook.read(path).entries[0].rule) == "how do i $1 ? -> tell me how to $1 ."


@pytest.mark.parametrize("line", ["a => b", "a -> b :: high", "a -> b :: 2", "a -> b :: nan"])
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "rules.txt").write_text(f"# comment\n{line}\n")
    with pytest.raises(ParalabError, match=r"rules\.txt, line 2"):
        Rulebook.read(tmp_path / "rules.txt")
