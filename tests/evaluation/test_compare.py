import json
import re
from base64 import b64encode
from hashlib import sha256
from html.parser import HTMLParser

import pytest

from paralab.evaluation.page import changed_words
from paralab.model_folder import CARD


def test_scores_are_the_saved_ones_and_differences_are_from_the_first(saved, paralab_command):
    runs = saved("weak"), saved("strong")
    [found] = json.loads(paralab_command("compare", *runs, "--format", "json").out)
    weak, strong = (json.loads((run / "metrics.json").read_text())["scores"] for run in runs)
    assert found["scores"] == {"weak": weak, "strong": strong}
    difference = found["differences"]["strong"]["ibleu"]
    assert difference["value"] == pytest.approx(strong["ibleu"] - weak["ibleu"])
    assert difference["p"] < 0.01


def test_a_run_named_copy_is_not_taken_for_the_copy_row(saved, paralab_command):
    result = paralab_command("compare", saved("weak"), saved("strong", "Copy"), "--format", "json")
    differences = json.loads(result.out)[0]["differences"]
    assert differences["Copy/"]["bleu"]["value"] > differences["Copy"]["bleu"]["value"]


@pytest.mark.parametrize(
    ("other", "cure"), [({"protocol": "set2seq"}, "--protocol hrq"), ({"items": 20}, "--limit 20")]
)
def test_signatures_are_never_mixed_silently(other, cure, saved, paralab_command):
    runs = saved("weak"), saved("strong", **other)
    refused = paralab_command("compare", *runs)
    assert (refused.status, refused.out) == (1, "") and "signatures differ" in refused.err
    assert paralab_command("compare", *runs, *cure.split()).out.count("protocol:") == 1
    assert paralab_command("compare", *runs, "--separately").out.count("protocol:") == 2


@pytest.mark.parametrize(("name", "mark"), [("t.md", "| a\\_b "), ("t.tex", "\\toprule")])
def test_the_format_follows_the_file_which_is_never_overwritten(
    name, mark, saved, paralab_command, tmp_path
):
    command = ["compare", saved("weak", "a_b"), "--out", tmp_path / name]
    assert paralab_command(*command).status == 0
    assert mark in (text := (tmp_path / name).read_text())
    assert paralab_command(*command, "--format", "json").status == 1
    assert (tmp_path / name).read_text() == text


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_users_text_stays_text(saved, paralab_command):
    run = saved("weak", "<i>mine")
    (run / "logs" / "stage").mkdir(parents=True)
    (run / "logs" / "stage" / "metrics.csv").write_text("step,valid/loss\n1,2.0\n2,\n3,1.0\n")
    (run / "model").mkdir()
    (run / "model" / CARD).write_text("{}")
    (run / "model" / "rules.txt").write_text("a $1 -> <u> $1")
    page = Page(html := paralab_command("compare", run, saved("strong"), "--format", "html").out)
    [script] = re.findall(r"(?s)<script>(.*?)</script>", html)
    assert f"script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" in html
    assert "<mark>what is the way to</mark> clean" in html
    assert page.tags.isdisjoint({"i", "b", "u"})
    for text in ("<i>mine", "<script>alert(0)</script>", "a $1 -> < u > $1", "stage: valid/loss"):
        assert text in page.text
    assert [link[:18] for link in page.links] == ["data:image/svg+xml"] * 2


@pytest.mark.parametrize(
    ("output", "marked"),
    [
        ("how do I fix a tap", []),
        ("How can I mend a tap?", ["can", "mend"]),
        ("A tap: how do I fix one?", ["A tap:", "one"]),
    ],
)
def test_new_and_moved_words_are_marked_and_the_output_stays_whole(output, marked):
    parts = changed_words("How do I fix a tap?", output)
    assert [text for text, is_new in parts if is_new] == marked
    assert "".join(text for text, _ in parts) == output


def test_cut_outputs_are_refused(saved, paralab_command):
    outputs = saved("weak") / "test-outputs.jsonl"
    outputs.write_text(outputs.read_text().split("\n", 1)[1])
    assert "29 of 30 items" in paralab_command("compare", outputs.parent).err
