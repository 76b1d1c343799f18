import csv
import gzip

import pytest

from paralab.text.language import are_english, is_foreign


@pytest.mark.parametrize(
    "text",
    [
        "Wann fährt der nächste Zug nach Bonn?",
        "Was ist das für ein Buch?",
        "¿Dónde está la estación?",
        "Je voudrais un café.",
        "Gdzie jest dworzec?",
        "Где находится вокзал?",
        "火车站在哪里？",
    ],
)
def test_another_language(text):
    assert is_foreign(text) and not are_english([text])


@pytest.mark.parametrize(
    "text",
    [
        "Refund",
        "The oﬃce ﬁle is ﬁne.",
        "I want chili con carne",
        "play la vie en rose",
        "Kubernetes etcd kubelet crashloop",
        "What does привет mean?",
        "plz hlp me wid dis",
        "See https://de.example/wann/der/zug",
    ],
)
def test_english(text):
    assert not is_foreign(text)


def test_on_real_sentences(corpora):
    def share(name):
        with gzip.open(corpora / name, "rt", encoding="utf-8") as file:
            rows = (row["text"] for row in csv.DictReader(file)) if "csv" in name else file
            found = list(map(is_foreign, rows))
        return sum(found) / len(found)

    assert share("translation/de-en/newstest2017.de.gz") > 0.97
    assert share("translation/de-en/newstest2017.en.gz") == share("intents/hwu64/test.csv.gz") == 0
