"""Any model on 100 sentences each of general text, requests and Quora, as in docs/agreement.md.

    PARALAB_CORPORA=path python benchmarks/general.py general OUT
    PARALAB_CORPORA=path python benchmarks/general.py general OUT --plain

OUT gets a file of outputs for each kind, which reading.py takes, and summary.json. With --plain,
the same weights run in transformers alone, with and without `paralab.check` after them.

It needs data/quora, and under `path`: general/wmt.jsonl.gz, whose lines have `sentences` and the
number that are `human` translations, and intents/{clinc150,hwu64,snips}/{valid,test}.csv.gz.
"""

import argparse
import csv
import gzip
import json
import random
import re
import resource
import time
from functools import partial
from pathlib import Path

import torch
from corpora import corpus
from heading import heading

import paralab
from paralab.data.dataset import Dataset
from paralab.evaluation.evaluate import shares
from paralab.evaluation.judges import judged
from paralab.evaluation.protocols import figures
from paralab.evaluation.provenance import how_chosen
from paralab.evaluation.results import Record
from paralab.inference.generator import Prompt
from paralab.inference.settings import PRESETS
from paralab.text.paragraph import Paragraph
from paralab.text.sentence import Sentence
from paralab.text.words import alphanumeric_key

# The mistakes on these first test sentences shaped `general`'s training data.
SKIPPED = {"valid": 0, "test": 100}


def lines(name):
    with gzip.open(corpus(name), "rt", encoding="utf-8") as file:
        return list(file)


def sentences(split, count):
    """By kind. The two splits share none."""
    wmt = (row for row in map(json.loads, lines("general/wmt.jsonl.gz")) if row["human"])
    prose = [text for row in wmt if 5 <= len((text := row["sentences"][0]).split()) <= 25]
    prose = [text for text in dict.fromkeys(prose) if len(Paragraph(text).sentences) == 1]
    rng = random.Random(0)
    rng.shuffle(prose)
    requests = []
    for name in ("clinc150", "hwu64", "snips"):
        rows = csv.DictReader(lines(f"intents/{name}/{split}.csv.gz"))
        texts = [re.sub(r"\[(.*?)\]\(.*?\)", r"\1", row["text"]) for row in rows]
        requests.append(rng.sample(texts, len(texts)))
    kinds = {
        "general": prose[split == "test" :: 2],
        "requests": [text for turn in zip(*requests, strict=False) for text in turn],
        "quora": [cluster[0] for cluster in Dataset.load("data/quora").split(split)[::-1]],
    }
    return {kind: texts[SKIPPED[split] :][:count] for kind, texts in kinds.items()}


def ours(model, preset, texts):
    return [[p.text for p in found] for found in model.paraphrase(texts, preset=preset)]


def plain(model, width, together=8):
    """The same weights and prompt in `transformers`. The model must have been loaded in float32."""
    generator = model.generator
    network = generator.network.model

    @torch.inference_mode()
    def beams(texts):
        rows = [generator._pieces(Prompt.plain(Sentence(text))) for text in texts]
        tokens = generator.pieces.tokenizer.pad({"input_ids": rows}, return_tensors="pt")
        found = network.generate(
            **tokens.to(network.device),
            num_beams=width,
            num_return_sequences=width,
            max_new_tokens=tokens["input_ids"].shape[1] + 12,
        )
        return [[generator.template.text(row) for row in beam] for beam in found.split(width)]

    def run(texts):
        order = sorted(texts, key=len)
        starts = range(0, len(order), together)
        found = [beam for at in starts for beam in beams(order[at : at + together])]
        return [found[order.index(text)] for text in texts]

    return run


def checked(texts, beams):
    """The first of each beam that is no copy, and that `paralab.check` accepts."""
    return [
        next(
            (
                [output]
                for output in beam
                if alphanumeric_key(output) != alphanumeric_key(text)
                and next(paralab.check([text], [output])).accepted
            ),
            [],
        )
        for text, beam in zip(texts, beams, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--count", type=int, default=100, help="of each kind")
    parser.add_argument("--preset", choices=PRESETS, default="best")
    parser.add_argument("--plain", action="store_true", help="for a sequence-to-sequence model")
    options = parser.parse_args()
    options.out.mkdir(parents=True)
    kinds = sentences(options.split, options.count)
    summary = heading(kinds, options.model, "float32" if options.plain else None)

    started = time.monotonic()
    model = paralab.load(options.model, {"precision": "float32"} if options.plain else None)
    width = model.decoding.search.width
    run = plain(model, width) if options.plain else partial(ours, model, options.preset)
    suffix, outputs, seconds = "-plain" * options.plain, {}, {}
    loading = time.monotonic() - started
    for kind, texts in kinds.items():
        started = time.monotonic()
        found = run(texts)
        outputs[kind + suffix], seconds[kind + suffix] = found, time.monotonic() - started
        if options.plain:
            outputs[f"{kind}-checked"] = checked(texts, found)
            seconds[f"{kind}-checked"] = time.monotonic() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # before the judge's

    summary |= {"seconds_to_load": round(loading)} | how_chosen(model, options.preset)
    summary["gigabytes"] = round(peak, 1)
    for name, found in outputs.items():
        pairs = zip(kinds[name.partition("-")[0]], found, strict=True)
        records = judged([Record(s, [{"text": t} for t in texts[:1]], []) for s, texts in pairs])
        text = "".join(f"{record.to_json()}\n" for record in records)
        (options.out / f"{name}.jsonl").write_text(text, encoding="utf-8")
        summary[name] = {k: v for k, v in figures(shares(records)).items() if k != "intervals"}
        summary[name]["seconds_a_sentence"] = round(seconds[name] / len(found), 2)
    (options.out / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")
    print(json.dumps(summary, indent=1))


if __name__ == "__main__":
    main()
