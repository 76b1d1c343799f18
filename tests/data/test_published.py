import gzip
import io
import json
import re
import tarfile
import zipfile

import pytest

from paralab.data.prepare import PUBLISHED, summary
from paralab.errors import ParalabError

CLUSTERS = [[f"How big is {n}?", f"What size is {n}?"] for n in range(20)]


def clusters(dataset):
    return sorted(map(sorted, dataset.train + dataset.valid + dataset.test))


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def pack(files, folder, way):
    """`files` as a folder, gzipped or not, or as an archive."""
    if way == "zip":
        with zipfile.ZipFile(path := folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return path
    if way == "tar":
        with tarfile.open(path := folder / "all.tar.gz", "w:gz") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        return path
    for name, text in files.items():
        (path := folder / (name + ".gz" * (way == "gz"))).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if way == "gz" else text.encode())
    return folder


def captions(groups, first=0):
    notes = [{"image_id": first + n, "caption": f"{c}\n"} for n, g in enumerate(groups) for c in g]
    return json.dumps({"images": [], "annotations": notes})


LAYOUTS = {
    "paralex": {
        "wa/questions.txt": "".join(f"{q}\t{q}\ttags\t{q.lower()}\n" for c in CLUSTERS for q in c),
        "wa/word_alignments.txt": "".join(f"{a}\t{b}\t0-0\n".lower() for a, b in CLUSTERS),
    },
    "dump": {
        f"part-0000{n}": "".join(f"q:{a}\ta:Large.\tq:{b}\n" for a, b in CLUSTERS[n::2])
        for n in (0, 1)
    },
    "sets": {"WikiAnswers.jsonl": jsonl({"set": cluster} for cluster in CLUSTERS)},
    "mscoco": {
        "annotations/captions_train2017.json": captions(CLUSTERS[:15]),
        "annotations/captions_val2017.json": captions(CLUSTERS[15:], first=15),
        "annotations/instances_val2017.json": "{}",
    },
    "twitter": {
        "Twitter_URL_Corpus_test.txt": "".join(
            f"{a} \t{b} \t(4,6)\t\turl\r\n\r\n{a}\tNo.\t(3,6)\turl\r\n" for a, b in CLUSTERS[15:]
        ),
        "train.tsv": "sentence1\tsentence2\tlabel\n"
        + "".join(f"{a}\t{b}\t1\n" for a, b in CLUSTERS[:15]),
    },
}


@pytest.mark.parametrize("way", ["loose", "gz", "zip", "tar"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_read_packed_or_not(layout, way, tmp_path):
    build = PUBLISHED.get(layout, PUBLISHED["wikianswers"])
    dataset = build(pack(LAYOUTS[layout], tmp_path, way))
    assert clusters(dataset) == sorted(CLUSTERS)
    if layout in PUBLISHED:
        assert sorted(map(sorted, dataset.test)) == sorted(CLUSTERS[15:])


@pytest.mark.parametrize("way", ["zip", "tar"])
@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_a_cut_archive_is_refused(way, kept, tmp_path):
    path = pack(LAYOUTS["dump"], tmp_path, way)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ParalabError, match="cut short"):
        PUBLISHED["wikianswers"](path)


@pytest.mark.parametrize("way", ["zip", "tar"])
def test_an_archive_writes_nothing(way, tmp_path, monkeypatch):
    (folder := tmp_path / "inner").mkdir()
    monkeypatch.chdir(folder)
    path = pack({f"../{name}": text for name, text in LAYOUTS["dump"].items()}, folder, way)
    assert clusters(PUBLISHED["wikianswers"](path)) == sorted(CLUSTERS)
    assert sorted(tmp_path.rglob("*")) == [folder, path]


def test_a_stock_caption_neither_joins_images_nor_leaks(tmp_path):
    files = {
        "captions_train2017.json": captions([*cluster, "A cat."] for cluster in CLUSTERS[:15]),
        "captions_val2017.json": captions([[*CLUSTERS[15], "a cat"]], first=15),
    }
    dataset = PUBLISHED["mscoco"](pack(files, tmp_path, "loose"))
    assert sorted(map(sorted, dataset.train + dataset.valid)) == sorted(CLUSTERS[1:15])


@pytest.mark.parametrize("corpus", ["quora", "wikianswers"])
def test_hosking_and_lapatas_splits_stay_as_they_are_leaks_and_all(corpus, tmp_path):
    item = {"sem_input": "what size is 3", "paras": ["How large is 3?", "Is 3 big?"]}
    files = {
        "clusters/train.jsonl": jsonl({"qs": cluster} for cluster in CLUSTERS),
        "clusters/dev.jsonl": jsonl([{"qs": ["a", "b"]}]),
        "clusters/test.jsonl": jsonl([{"qs": ["c", "d"]}]),
        "eval/test.jsonl": jsonl([item]),
        "triples/train.jsonl": jsonl([{"sem_input": "a", "syn_input": "b", "tgt": "c"}]),
    }
    dataset = PUBLISHED[corpus](pack(files, tmp_path, "zip"))
    assert (dataset.train, dataset.valid) == (CLUSTERS, [["a", "b"]])
    assert dataset.test == [[item["sem_input"], *item["paras"]]]
    assert "1 test inputs (100.0%) are in train" in summary(dataset)


def test_twitter_says_whom_to_ask():
    with pytest.raises(ParalabError, match="languagenet.github.io"):
        PUBLISHED["twitter"]()


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_real_corpus_has_no_sentence_in_two_splits(name, corpora):
    dataset = PUBLISHED[name](corpora / name)
    assert len(dataset.test) > 200
    train, valid, test = (
        {re.sub(r"[\W_]", "", sentence.lower()) for cluster in split for sentence in cluster}
        for split in (dataset.train, dataset.valid, dataset.test)
    )
    assert not (train & valid or train & test or valid & test)
