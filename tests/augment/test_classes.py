"""Labels choose among the paraphrases, in a file and from Python."""

import csv
import multiprocessing
import pickle
from pathlib import Path

import pytest
import torch

from paralab.augment import Augmenter
from paralab.augment.rewording import freshest
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphrase

TEXTS = ["play some music", "put on a song", "will it rain", "is it cold outside"]
LABELS = ["music", "music", "weather", "weather"]
STRAY, STALE, FRESH = "is it raining outside", "play a song", "play a nice tune"


@pytest.fixture(autouse=True)
def scripted(model):
    model.script = lambda text, seed: [STRAY, STALE, FRESH] if text == TEXTS[0] else []


def table(name):
    return f"text,{name}\n" + "".join(f"{a},{b}\n" for a, b in zip(TEXTS, LABELS, strict=True))


def added():
    with Path("out.csv").open(newline="") as file:
        return [row["text"] for row in csv.DictReader(file) if row["augment_score"]]


@pytest.mark.parametrize(("n", "wanted"), [(1, [FRESH]), (3, [FRESH, STALE])])
def test_a_paraphrase_stays_in_its_class_and_new_words_come_first(augment, n, wanted):
    assert augment("csv", table("kind"), "--label", "kind", "-n", n).status == 0
    assert added() == wanted


@pytest.mark.parametrize(
    ("flags", "is_used"),
    [("--preset best", True), ("--preset best --label none", False), ("--preset fast", False)],
)
def test_a_usual_name_is_found_under_best(augment, model, flags, is_used):
    model.decoding.selection.selector = None
    assert ("of 2 classes" in augment("csv", table("intent"), *flags.split()).err) == is_used


def test_rasas_intents_are_labels(augment):
    pairs = zip(TEXTS, LABELS, strict=True)
    nlu = "nlu:\n" + "".join(f"- intent: {b}\n  examples: |\n    - {a}\n" for a, b in pairs)
    assert augment("yml", nlu, "--label", "intent").status == 0
    assert Path("out.yml").read_text() == nlu.replace(TEXTS[0], f"{TEXTS[0]}\n    - {FRESH}")


def test_each_choice_is_the_least_like_the_text_and_those_before_it():
    texts = ["please wake me up at noon today then", "rouse me by noon", "rouse me towards noon"]
    longest, first, twin = (Paraphrase(text, 0.9) for text in texts)
    assert freshest("wake me up at noon", [longest, first, twin], 2) == [first, longest]


def test_a_label_must_be_another_column(augment):
    assert "no column 'kind'" in augment("csv", table("a"), "--label", "kind").err
    assert "both the text and" in augment("csv", None, "--label", "text").err
    assert "is no table" in augment("txt", "go on\n", "--label", "kind").err


def test_a_batch_is_judged_by_the_classes_of_the_whole_set():
    augmenter = Augmenter("model", n=3, preset="paper").fit(TEXTS, [0, 0, 1, 1])
    batch = {"text": [TEXTS[0], None], "label": [0, 0], "id": ["a", "b"]}
    wanted = {"text": [TEXTS[0], FRESH, STALE, None], "label": [0] * 4, "id": [*"aaab"]}
    assert augmenter(batch) == wanted
    assert len(saved := pickle.dumps(augmenter)) < 2000 and pickle.loads(saved)(batch) == wanted
    with pytest.raises(ParalabError, match="no column 'label'"):
        augmenter({"text": TEXTS})


def test_lists_need_no_fit_and_no_labels():
    augmenter = Augmenter("model", preset="paper")
    assert [p.text for p in augmenter.paraphrase(TEXTS, LABELS)[0]] == [FRESH]
    assert [p.text for p in augmenter.paraphrase(TEXTS)[0]] == [STRAY]
    assert augmenter.paraphrase([TEXTS[0], STRAY]) == [[], []]
    with pytest.raises(ParalabError, match="4 texts, but 1 labels"):
        augmenter.paraphrase(TEXTS, ["music"])
    with pytest.raises(ParalabError, match="batched=True"):
        augmenter({"text": TEXTS[0]})


def test_no_choice_is_spent_on_a_text_that_is_there(augment, model):
    model.script = lambda text, seed: [TEXTS[1], STALE] if text == TEXTS[0] else []
    assert augment("csv", table("kind"), "--label", "kind").status == 0 and added() == [STALE]
    assert Augmenter("model", preset="paper").paraphrase(TEXTS, LABELS)[0][0].text == STALE


def test_labels_count_in_any_type_or_are_refused():
    augmenter = Augmenter("model", preset="paper").fit(TEXTS, torch.tensor([0, 0, 1, 1]))
    assert augmenter.paraphrase(TEXTS[:1], [0.0])[0][0].text == FRESH
    assert augmenter.paraphrase(TEXTS[:1], [float("nan")])[0][0].text == STRAY
    with pytest.raises(ParalabError, match="no label music"):
        augmenter.paraphrase(TEXTS, LABELS)
    assert augmenter.fit(TEXTS).paraphrase(TEXTS, LABELS)[0][0].text == FRESH


def test_a_setting_may_be_none():
    augmenter = Augmenter("rules", decoding={"selection.selector": None})
    assert augmenter._how.overrides == {"selection.selector": "null"}


def test_a_forked_worker_does_not_wait_on_its_parents_threads():
    def work():
        Augmenter("model", preset="paper").paraphrase(TEXTS)
        assert torch.get_num_threads() == 1

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    (worker := multiprocessing.get_context("fork").Process(target=work, daemon=True)).start()
    torch.set_num_threads(threads)
    worker.join(60)
    assert worker.exitcode == 0
