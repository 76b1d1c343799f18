import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pytest

from paralab.augment.journal import Journal
from paralab.augment.rewording import Rewording

MANY = "text,label\n" + "".join(f"text {i},{i % 3}\n" for i in range(200))


def files():
    return sorted(path.name for path in Path().iterdir())


def stop_at(text_to_stop_at):
    def script(text, seed):
        if text == text_to_stop_at:
            raise KeyboardInterrupt
        return [f"{text} {seed}"]

    return script


def test_no_new_row_repeats_an_earlier_or_a_later_one(augment, model):
    model.script = lambda text, seed: ["Last!", "new", "NEW."]
    result = augment("csv", "text,label\nfirst,a\nfirst,a\n,b\nlast,c\n", "-n", 3)
    texts = [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()]
    assert texts == ["text", "first", "new", "first", "", "last"]
    assert "1 paraphrases added to 4 rows" in result.out and "it has no words" in result.out


def test_it_goes_on_after_a_stop_to_the_same_result(augment, model):
    model.script = stop_at(None)
    augment("csv", MANY)
    whole = Path("out.csv").rename("whole.csv").read_bytes()
    model.script = stop_at("text 150")
    assert augment("csv", None).status == 130 and not Path("out.csv").exists()
    assert "n was 1 and is now 2" in augment("csv", None, "-n", 2).err
    assert "the input has changed" in augment("csv", MANY + "more,0\n").err

    model.script, model.asked = stop_at(None), []
    Path(".out.csv.0123abcd.partial").touch()  # as a kill leaves it
    assert augment("csv", MANY).status == 0 and Path("out.csv").read_bytes() == whole
    assert len(model.asked) == 200 - 128
    assert files() == ["in.csv", "out.csv", "whole.csv"]


def test_a_restart_knows_its_model_by_content(augment, model, paralab_command):
    Path("model").mkdir()
    Path("model/weights").write_text("one")
    model.script = stop_at("text 150")
    assert augment("csv", MANY).status == 130
    Path("model/weights").write_text("two")
    assert "the model has changed" in augment("csv", None).err

    Path("model/weights").write_text("one")
    model.script, moved = stop_at(None), Path("model").rename("moved").resolve()
    files = ["--input", "in.csv", "--out", "out.csv"]
    assert paralab_command("augment", moved, *files, "--preset", "paper").status == 0
    assert model.asked.count("text 0") == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_full_disk_gets_a_message_and_loses_no_work(augment, model, monkeypatch, suffix):
    @contextmanager
    def full(path):
        yield Path("/dev/full")

    if not Path("/dev/full").exists():
        pytest.skip("needs Linux")
    Path("in.csv").write_text("text\nfirst\n")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "text", "first"
    book.save("in.xlsx")
    with monkeypatch.context() as patch:
        patch.setattr("paralab.augment.augment.staged", full)
        result = augment(suffix, None)
    assert result.status == 1 and f"Cannot write out.{suffix}: No space left" in result.err
    assert augment(suffix, None).status == 0 and model.asked == ["first"]


def test_the_journal_outlives_a_kill(tmp_path):
    code = f"""if True:
        import os
        from pathlib import Path
        from paralab.augment.augment import Journal
        with Journal.open(Path({str(tmp_path / "out")!r})) as journal:
            journal.batch(0, lambda: ["before"])
            journal.is_new("text")
            os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    with Journal.open(tmp_path / "out") as journal:
        assert journal.batch(0, lambda: ["after"]) == ["before"] and journal.is_new("text")


def test_two_cannot_share_an_output(augment):
    with Journal.open(Path("out.csv")):
        assert "Another command" in augment("csv", MANY).err


@pytest.mark.parametrize("name", ["out.csv", "out.csv.progress"])
def test_a_file_in_the_way_is_left_alone(augment, name):
    Path(name).write_text("mine")
    assert name in augment("csv", MANY).err and Path(name).read_text() == "mine"


@pytest.mark.parametrize("name", ["out.csv", "in.csv"])
def test_a_file_written_meanwhile_stops_it(augment, model, name):
    model.script = lambda text, seed: [str(Path(name).write_text("text\nmine\n"))]
    assert name in augment("csv", "text\nfirst\n").err
    assert {path.read_text() for path in Path().glob("*.csv")} <= {"text\nmine\n", "text\nfirst\n"}


@pytest.mark.parametrize(
    "suffix, content, flags, message",
    [
        ("csv", MANY, ["--out", "./in.csv"], "is an input"),
        ("csv", MANY, ["--out", "out.xlsx"], "End its name with .csv"),
        ("csv", MANY, ["--column", "body"], "no column 'body'"),
        ("csv", MANY, ["--novelty", "0.5"], "Novelty"),
        ("csv", MANY, ["-n", "0"], "from 1 to 50"),
        ("csv", MANY + "a,b,c\n", [], "line 202 does not fit"),
        ("csv", "text,label\n,a\n", [], "has no text"),
        ("csv", "text,augment_origin\na,1\n", [], "has been augmented"),
        ("json", '["hi there"]', ["--column", "1"], "other things than objects"),
        ("csv", "Text,text\na,b\n", ["--column", "text"], "several columns"),
        ("txt", "play jazz\tmusic\n", [], "tabs between columns"),
        ("en", "a\nb\rc\n", ["--parallel", "in.en", "out.de"], "line 2 has a lone carriage"),
        ("csv", MANY, ["--parallel", "in.csv", "more.csv"], "a sentence a line"),
        ("en", "a\n", ["--parallel", __file__, "out.py"], "not aligned"),
        ("en", "a\n", ["--parallel", "in.en", "out.en"], "the same path"),
        ("en", "a\n", ["--parallel", "absent.de", "out.de"], "absent.de is not a file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_shows_before_any_work(augment, model, suffix, content, flags, message):
    result = augment(suffix, content, *flags)
    assert result.status == 1 and message in result.err and not model.asked
    assert files() == [f"in.{suffix}"] and Path(f"in.{suffix}").read_bytes() == content.encode()


def test_sampling_is_the_papers_unless_the_user_says_otherwise():
    assert Rewording().overrides == {"search.strategy": "sample", "search.width": "1"}
    assert Rewording(decoding=["search.width=3"]).overrides["search.width"] == "3"
    assert Rewording(sample=False).overrides == {}
