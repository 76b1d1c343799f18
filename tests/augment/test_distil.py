import pytest

from paralab.data.dataset import Dataset

NOUNS = "cat dog hen fox owl bee ant cow pig ram".split()  # noqa: SIM905
SENTENCES = [f"The {a} saw the {b}." for a in NOUNS for b in NOUNS if a < b]


@pytest.fixture
def distil(model, paralab_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.script = lambda text, seed: [text.replace("saw", verb) for verb in ("spotted", "ate no")]
    (tmp_path / "in.txt").write_text("\n".join(["It rains.", "", *SENTENCES, SENTENCES[0]]))
    return lambda *flags: paralab_command(
        "distil", "model", "--input", "in.txt", "--out", "mine", "--preset", "fast", *flags
    )


def clusters():
    dataset = Dataset.load("mine")
    return sorted(sorted(cluster) for cluster in dataset.train + dataset.valid + dataset.test)


EXPECTED = sorted([text, text.replace("saw", "spotted")] for text in SENTENCES)


def test_it_keeps_only_what_passes_the_checks(distil, tmp_path):
    result = distil()
    assert clusters() == EXPECTED
    held_out = Dataset.load("mine")
    assert {cluster[0] for cluster in held_out.valid + held_out.test} <= set(SENTENCES)
    assert "1 sentences with no paraphrase" in result.out and "model-written" in result.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.txt", "mine"]


def test_it_goes_on_after_a_stop(distil, model):
    script = model.script

    def stopping(text, seed):
        if text == SENTENCES[-1]:
            raise KeyboardInterrupt
        return script(text, seed)

    model.script = stopping
    assert distil().status == 130
    assert "n was 3 and is now 1" in distil("-n", 1).err
    model.script, model.asked[:] = script, []
    assert distil("--decoding.requests", 1).status == 0 and clusters() == EXPECTED
    assert sorted(model.asked) == sorted(SENTENCES[31:])


def test_it_overwrites_nothing_and_refuses_too_little_before_any_work(distil, model, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").write_text("mine")
    assert "never overwritten" in distil().err
    (tmp_path / "in.txt").write_text("It rains.\nIt rains.\n")
    assert "1 distinct sentence" in distil("--out", "other").err and not model.asked


def test_with_no_paraphrases_it_says_why_and_leaves_nothing(distil, model, tmp_path):
    model.script = lambda text, seed: [text]
    assert "hardly more than a copy" in distil().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]
