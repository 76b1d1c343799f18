"""Files as users have them, through each command that reads them. The cases are model-written."""

import csv
import io
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from paralab.data.dataset import Dataset

CASES = Path(__file__).parent.parent / "fixtures" / "cases"


@pytest.fixture
def run(model, paralab_command, tmp_path, monkeypatch):
    """A command, among copies of the cases, with a model that adds a word."""
    monkeypatch.chdir(shutil.copytree(CASES, tmp_path / "cases"))
    return lambda command: paralab_command(*command.split())


@pytest.fixture
def prepared(run):
    def prepared(flags):
        shutil.rmtree("made", ignore_errors=True)
        result = run(f"prepare custom --out made --raw {flags}")
        assert result.status == 0, result.err
        dataset = Dataset.load("made")
        return sorted(map(sorted, dataset.train + dataset.valid + dataset.test)), result

    return prepared


@pytest.fixture
def inputs(run):
    def inputs(flags):
        result = run(f"paraphrase model --preset paper --format jsonl --input {flags}")
        assert result.status == 0, result.err
        return [json.loads(line)["source"] for line in result.out.splitlines()]

    return inputs


@pytest.fixture
def scored(run):
    def scored(outputs, sources, references):
        files = f"--outputs {outputs} --sources {sources} --references {references}"
        result = run(f"score {files} --format json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return scored


@pytest.fixture
def augmented(run):
    def augmented(name, flags=""):
        out = Path(f"more-{name}")
        result = run(f"augment model --preset paper --input {name} --out {out} {flags}")
        assert result.status == 0, result.err
        return out

    return augmented


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_the_outputs_column_is_no_reference(scored):
    scores = scored(*["score-leak.csv"] * 3)
    assert (round(scores["bleu"], 2), round(scores["ibleu"], 2)) == (16.01, 3.24)
    assert scores == scored("out.txt", "src.txt", "ref.txt") | {"dataset": "score-leak.csv"}
    assert scores["bleu"] == scored("out.txt", "src.txt", "score-leak.csv")["bleu"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("score-leak.csv score-leak.csv --reference-column paraphrase", "would serve both"),
        ("score-leak.csv score-leak.csv --output-column 1", "would serve both"),
        ("two.csv two.csv", "'paraphrase' of two.csv would serve both"),
        ("out.txt ./out.txt", "its own references"),
    ],
)
def test_no_column_fills_two_roles(run, files, message):
    Path("two.csv").write_text("source,paraphrase\nWhy is it?,How come?\n")
    outputs, references = files.split(maxsplit=1)
    sources = "src.txt" if outputs == "out.txt" else outputs
    result = run(f"score --outputs {outputs} --sources {sources} --references {references}")
    assert result.status == 1 and message in result.err


def test_a_missing_output_counts_as_a_copy_and_is_counted(run, scored):
    outputs, sources = (Path(name).read_text().splitlines() for name in ("out.txt", "src.txt"))
    Path("copied.txt").write_text("\n".join([outputs[0], sources[1], outputs[2]]))
    copied = scored("copied.txt", "src.txt", "ref.txt")
    assert scored("outblank.txt", "src.txt", "ref.txt") == copied | {"missing": 1}
    assert copied["missing"] == 0 and copied["ibleu"] < 3.24
    shown = run("score --outputs outblank.txt --sources src.txt --references ref.txt").out
    headings, row = shown.splitlines()[2:4]
    assert row[: headings.index("no output") + len("no output")].split()[-1] == "1"


@pytest.mark.parametrize("protocol", ["hrq", "set2seq"])
def test_scoring_a_runs_outputs_again_gives_its_figures(run, model, scored, protocol):
    model.script = lambda text, seed: [f"So {text}"] * (len(text) % 3 > 0)
    run("prepare sample --out sample")
    run(f"evaluate model --data sample --limit 20 --preset paper --protocol {protocol} --out run")
    saved = json.loads(Path("run/metrics.json").read_text())["scores"]
    again = scored(*["run/test-outputs.jsonl"] * 3)
    assert saved.pop("preset") and saved.pop("precision") and 0 < saved["missing"] < 20
    assert {key: again[key] for key in saved} == saved


@pytest.mark.parametrize(("name", "count"), [("key.csv", 15), ("keyneg.csv", 6)])
def test_pairs_that_differ_in_a_sign_stay_apart(prepared, name, count):
    clusters, result = prepared(name)
    assert clusters == sorted(sorted(row[:2]) for row in rows(name)[1 : count + 1])
    assert "no sentence is in two splits" in result.out


def test_rows_that_differ_in_a_sign_each_get_a_paraphrase(augmented):
    origins = [row[2] for row in rows(augmented("key-augment.csv")) if row[3][:1].isdigit()]
    assert origins == [str(number) for number in range(1, 11)]


@pytest.mark.parametrize(
    ("name", "cure"),
    [("labels_pm.csv", "class --positive 1"), ("labels_word.csv", "verdict --positive same")],
)
def test_a_label_by_another_name_is_asked_for(run, prepared, name, cure):
    assert f"--label {cure.split()[0]}" in run(f"prepare custom --raw {name}").err
    clusters, _ = prepared(f"{name} --label {cure}")
    assert sum(len(cluster) > 1 for cluster in clusters) == 4


@pytest.mark.parametrize(("name", "count"), [("noheader.csv", 3), ("nh2.csv", 4), ("nh3.csv", 4)])
def test_a_row_is_not_taken_for_the_header(inputs, name, count):
    assert (
        inputs(f"{name} --column 1") == [row[0] for row in rows(name)] and len(rows(name)) == count
    )


def test_sentences_are_not_cut_at_their_commas(prepared):
    assert prepared("txt2.txt")[0] == sorted(
        [own] for own in Path("txt2.txt").read_text().splitlines()
    )


@pytest.mark.parametrize(("name", "column"), [("unk.csv", 2), ("unk1.csv", 1), ("unk2.csv", 2)])
def test_a_header_by_unknown_names_is_asked_about_and_then_kept(run, augmented, name, column):
    assert "--header" in run(f"augment model --input {name} --column {column} --out o.csv").err
    assert "--header" in run(f"prepare custom --raw {name}").err
    header, *others = rows(augmented(name, f"--column {column} --header"))
    assert header == [*rows(name)[0], "augment_origin", "augment_score"]
    assert len(others) == 2 * len(rows(name)[1:])


@pytest.mark.parametrize("name", ["email2.csv", "one3.csv"])
def test_a_cell_of_several_lines_is_one_text(augmented, name):
    found = rows(augmented(name, "--column text"))
    assert [row[:-2] for row in found[1::2]] == rows(name)[1:] and len(found) == 5


@pytest.mark.parametrize(("name", "count"), [("long.csv", 3), ("long.tsv", 3), ("fmt.xlsx", 2)])
def test_neither_a_long_cell_nor_a_formatted_one_adds_inputs(inputs, name, count):
    found = inputs(name)
    assert len(found) == count and all(text.endswith("?") for text in found)


@pytest.mark.parametrize(
    ("name", "line", "dropped"),
    [
        ("err.xlsx", 6, "3 cells with an error"),
        ("footer.csv", 6, "1 cells with an error, a placeholder or only a number"),
        ("comma3.csv", 6, "1 rows that do not fit"),
    ],
)
def test_odd_rows_are_dropped_counted_and_named(prepared, name, line, dropped):
    clusters, result = prepared(name)
    assert clusters == sorted(map(sorted, rows("footer.csv")[1:5]))
    assert f"{name}, line {line}" in result.err and dropped in result.out


@pytest.mark.parametrize(("name", "added"), [("types.xlsx", 3), ("side.xlsx", 2)])
def test_a_workbook_keeps_all_that_it_had(augmented, name, added):
    def facts(cell):
        link = cell.hyperlink and cell.hyperlink.target
        return cell.value, cell.data_type, cell.number_format, link, cell.comment

    given, out = map(openpyxl.load_workbook, (name, augmented(name, "--column text")))
    assert out.sheetnames == given.sheetnames
    before, after = given.active, out.active
    for cell in (cell for row in before for cell in row if cell.value is not None):
        assert facts(after[cell.coordinate]) == facts(cell)
    assert after.column_dimensions["D"].hidden == before.column_dimensions["D"].hidden
    assert sum(str(cell.value).endswith(" again") for cell in after["B"]) == added


def test_a_json_list_comes_back_as_one(augmented):
    given = [own["text"] for own in json.loads(Path("arr.json").read_text())]
    found = [own["text"] for own in json.loads(augmented("arr.json", "--column text").read_text())]
    assert found == [text + added for text in given for added in ("", " again")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_command_reads_a_file_alike_however_it_was_saved(
    prepared, inputs, scored, augmented, encoding, delimiter, end
):
    table = [
        ["Where’s the café, please?", "Où is the café?", "How do I get to the café?"],
        ['Is "naïve" a word; or not?', "Is it a word?", "Does “naïve” exist?"],
        ["It costs €5 | £4.", "It is €5.", "The price is €5."],
    ]
    names = ["source", "output", "reference"]

    def saved(records):
        text = io.StringIO(newline="")
        csv.writer(text, delimiter=delimiter, lineterminator=end).writerows(records)
        return text.getvalue().encode(encoding)

    Path("a.csv").write_bytes(saved([names, *table]))
    for name, texts in zip(names, zip(*table, strict=True), strict=True):
        Path(name).write_text("\n".join(texts), encoding="utf-8")
    assert prepared("a.csv")[0] == sorted(map(sorted, table))
    assert inputs("a.csv") == [row[0] for row in table]
    assert scored(*["a.csv"] * 3) | {"dataset": "source"} == scored("output", "source", "reference")
    wanted = [[*names, "augment_origin", "augment_score"]]
    for origin, (source, *others) in enumerate(table, start=1):
        wanted += [[source, *others, origin, ""], [f"{source} again", *others, origin, "0.5000"]]
    out = augmented("a.csv").read_bytes()
    assert out[:3] == saved(wanted)[:3] and out.decode(encoding).count(end) == len(wanted)
    assert list(csv.reader(io.StringIO(out.decode(encoding), newline=""), delimiter=delimiter)) == [
        list(map(str, row)) for row in wanted
    ]
