"""Rasa's YAML and CoNLL's columns, and the structured files that are refused."""

from pathlib import Path

import pytest
import yaml

NLU = """\
version: "3.1"  # as it was

nlu:
# Travel
- intent: yes
  examples: |   # a remark
    - fly to [Paris](city)

    not an example
    - leave from [Oslo]{"entity": "city", "role": "origin"}: now #1

- synonym: Paris
  examples: |
    - city of light
- intent: greet
  examples:
    - text: |
        hi there
      metadata:
        mood: glad  # very

    # The last
    - {text: hello you}

# Answers
responses:
  utter_greet:
  - text: Hey!
"""


def examples(path):
    found = {}
    for item in yaml.load(Path(path).read_bytes(), yaml.BaseLoader)["nlu"]:
        own = item["examples"]
        listed = (
            [line[2:] for line in own.splitlines() if line[:1] == "-"]
            if isinstance(own, str)
            else own
        )
        found[item.get("intent")] = listed
    return found


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_rasa_gains_examples_and_keeps_every_line(augment, model, end):
    result = augment("yml", NLU.replace("\n", end))
    assert "4 paraphrases added to 4 rows" in result.out, result.err
    assert sorted(model.asked) == [
        "fly to Paris",
        "hello you",
        "hi there",
        "leave from Oslo: now #1",
    ]
    before, after = examples("in.yml"), examples("out.yml")
    assert after["yes"] == [text + more for text in before["yes"] for more in ("", " again")]
    assert after[None] == ["city of light"]
    assert after["greet"] == [
        before["greet"][0],
        {"text": "hi there again", "metadata": {"mood": "glad"}},
        before["greet"][1],
        {"text": "hello you again"},
    ]
    lines = iter(Path("out.yml").read_bytes().decode().split(end))
    assert all(line in lines for line in NLU.split("\n"))  # in their order
    assert Path("out.yml.origins").read_text().split("\n")[:2] == ["1\t", "1\t0.5000"]


@pytest.mark.parametrize(
    "written",
    [
        '"- one two\\n- three four\\n"',
        "|-\n      - one two\n      - three four",
        "|2\n    - one two\n    - three four\n",
        "&a |\n    - one two\n    - three four\n- intent: b\n  examples: *a\n",
        "[{text: one two}, {text: three four}]",
        "\n  - text: one two\n  - metadata: {a: b}\n    text: 'three\n      four'",
    ],
)
def test_rasa_examples_may_be_written_in_any_style(augment, written):
    result = augment("yaml", f"nlu:\n- intent: a\n  examples: {written}", "-n", 2, "--sample")
    assert result.status == 0, result.err
    found = [own if isinstance(own, str) else own["text"] for own in examples("out.yaml")["a"]]
    assert found == ["one two", "one two again", "three four", "three four again"]


def test_paraphrase_reads_the_examples(model, paralab_command, tmp_path):
    (path := tmp_path / "nlu.yml").write_text(NLU)
    result = paralab_command("paraphrase", "model", "--input", path, "--preset", "paper")
    assert result.out.splitlines()[::3] == ["fly to [Paris](city) again", "hello you again"]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("yml", "intents:\n- greet\n", "no list under `nlu:`"),
        ("yml", "nlu:\n- intent: a\n examples: |\n", "not valid YAML"),
        ("yml", "nlu:\n- intent: a\n  examples:\n  - hi there\n", "line 4: Rasa cannot read"),
        ("txt", NLU, "holds YAML"),
        ("xml", "<a>\n<b>It is here.</b>\n</a>\n", "holds XML"),
        ("txt", '<?xml version="1.0"?>\n<a/>\n', "holds XML"),
        ("txt", '{"text": "It is here."}\n', "holds JSON"),
        ("dat", '[\n  "It is here.",\n  "So is that."\n]\n', "holds JSON"),
        ("toml", 'text = "It is here."\n', "holds TOML"),
        ("txt", "__label__a it is here\n", "fastText"),
        ("txt", "1\n00:00:01,000 --> 00:00:02,000\nIt is here.\n", "subtitles"),
        ("md", "## intent:greet\n- hi there\n", "is Markdown"),
        ("conll", "It PRP\nis VBZ\n", "no column of BIO tags"),
        ("txt", "<resources>\n  <string>It is here.</string>\n", "holds XML"),
        ("txt", "The DT\ncat NN\nsaw VBD\nthe DT\n", "no column of BIO tags"),
        ("txt", "go O\nto O\nOslo B_city\nnow O\n", "line 3 is not 2 columns"),
        ("txt", "go O\nto\nOslo B-city\nnow O\n", "line 2 is not 2 columns"),
        ("yml", "nlu:\n- intent: a\n  examples: |\n    - go\x85    - on\n", "line 4 has '\\x85'"),
        ("conll", "go O\n" * 2000 + "\nto\n", "line 2,002 is not 2 columns"),
    ],
    ids=lambda value: value[:12],
)
def test_a_structure_that_cannot_be_read_is_refused(augment, model, suffix, content, message):
    result = augment(suffix, content)
    assert result.status == 1 and message in result.err
    assert not model.asked and [path.name for path in Path().iterdir()] == [f"in.{suffix}"]


def test_no_command_takes_a_structure_for_sentences(paralab_command, model, tmp_path):
    (path := tmp_path / "strings.xml").write_text("<a>\n<b>It is here.</b>\n</a>\n")
    for command in [
        ["paraphrase", "model", "--input", path],
        ["prepare", "custom", "--raw", path, "--out", tmp_path / "data"],
        ["score", "--outputs", path, "--sources", path],
    ]:
        assert "holds XML" in paralab_command(*command).err


@pytest.mark.parametrize(
    "first",
    ["[Paris](city) is it", '{name} said "hi": go', "take vitamin O", '["Jaws", it](film) is on'],
)
def test_sentences_that_only_look_structured_are_read(augment, first):
    assert "added to 3 rows" in augment("txt", f"{first}\ngo on now\nstop it here\n").out


@pytest.mark.parametrize(
    "lines",
    [
        "is U-boat a word|my E-mail is down|the S-class is nice",
        "E-mail me|E-mail the whole team|E-mail him now",
        "how do I cook|how do I swim|how do I sing",
        "GO ON|GO UP|SIT ON",
    ],
)
def test_sentences_are_no_columns(augment, lines):
    assert "added to 3 rows" in augment("txt", lines.replace("|", "\n")).out


def test_markdown_may_show_any_format(model, paralab_command, tmp_path):
    (path := tmp_path / "a.md").write_text("Write this\n\n```\nnlu:\n- intent: a\n```\n")
    result = paralab_command("paraphrase", "model", "--input", path, "--preset", "paper")
    assert result.out == path.read_text().replace("this", "this again")


def test_rasa_takes_a_comment_after_a_dash_and_no_control_character(augment, model):
    model.script = lambda text, seed: [f"{text} \x07 now", f"{text} soon"]
    nlu = "nlu:\n- intent: a\n  examples:\n  - # a-b\n    text: go home\n"
    assert augment("yml", nlu, "-n", 2, "--column", "text").status == 0
    assert examples("out.yml") == {"a": [{"text": "go home"}, {"text": "go home soon"}]}


def rewrites(model, old, new):
    model.script = lambda text, seed: [text.replace(old, new)]


@pytest.mark.parametrize("suffix", ["conll", "txt", "tsv"])
@pytest.mark.parametrize("between", [" ", "\t"])
def test_conll_gains_sentences_with_their_tags(augment, model, suffix, between):
    rewrites(model, "Fly to", "Let's go (now) to")
    rest = "to O\nSt. B-city\nJohn I-city\n's I-city\n# O\n1 B-n\n. O"
    given = f"Fly O\n{rest}\n\nStop O\nit O"
    new = f"Let O\n's O\ngo O\n( O\nnow O\n) O\n{rest}"
    result = augment(suffix, given.replace(" ", between))
    assert "Fly to St. John 's # 1." in model.asked, result.err
    wanted = given.replace("\n\n", f"\n\n{new}\n\n").replace(" ", between) + "\n"
    assert Path(f"out.{suffix}").read_text() == wanted


@pytest.mark.parametrize(
    ("given", "new"),
    [
        (  # CoNLL-2003, in IOB1
            "-DOCSTART- -X- O O\n\n"
            "see VB I-VP O\nBo NNP I-NP I-PER\nand CC O O\nAl NNP I-NP I-PER\n",
            "meet _ _ O\nBo _ _ I-PER\nAl _ _ B-PER\n",
        ),
        (  # numbered, with an intent
            "# id = 7\n# intent = go\n"
            "1\tsee\tgo\tO\n2\tBo\tgo\tS-p\n3\tand\tgo\tO\n4\tAl\tgo\tS-p\n",
            "# intent = go\n1\tmeet\tgo\tO\n2\tBo\tgo\tS-p\n3\tAl\tgo\tS-p\n",
        ),
        ("O\tsee\nB-p\tBo\nO\tand\nB-q\tAl\n", "O\tmeet\nB-p\tBo\nB-q\tAl\n"),  # tags first
        ("see O\nBo B-p\nand O\nAl B-q\nGo\n", "meet O\nBo B-p\nAl B-q\nGo\n"),  # the intent last
        ("7 see O\n7 Bo B-p\n7 and O\n7 Al B-q\n", "7 meet O\n7 Bo B-p\n7 Al B-q\n"),  # an id first
        ("see O O\nBo B-p O\nand O O\nAl B-q O\n", "meet O _\nBo B-p _\nAl B-q _\n"),  # nested
    ],
)
def test_conll_keeps_its_columns_and_its_scheme(augment, model, given, new):
    rewrites(model, "see Bo and", "meet Bo")
    assert augment("conll", given).status == 0
    assert Path("out.conll").read_text() == f"{given}\n{new}"
