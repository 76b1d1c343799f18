"""Beam search with flan-t5-small: ours, transformers' generate, and CTranslate2."""

from functools import partial
from statistics import fmean

import torch
from replay import timed

from paralab.data.batching import map_by_length
from paralab.inference.ctranslate import CTranslate2
from paralab.inference.runtime import load_generator
from paralab.inference.search import search
from paralab.inference.settings import SearchSettings
from paralab.models.pretrained import Pretrained
from paralab.set2seq.roundtrip import Translator

MODEL, PROMPT = "google/flan-t5-small", "translate English to German: "
SENTENCES, BATCH, BEAM, MOST_PIECES = 256, 32, 4, 64
ALONE = 64  # sentences that are searched again, each by itself


def measure(run, dataset) -> dict:
    source, texts = Pretrained.find(MODEL), [cluster[0] for cluster in dataset.valid[:SENTENCES]]
    systems = {"generate": generate(PROMPT)}
    for kind in ("float32", "int8"):
        translator = Translator(load_generator(source, None, kind), source.tokenizer(), PROMPT)
        systems[f"ours_{kind}"] = partial(_ours, translator)
        systems[f"ctranslate2_{kind}"] = partial(_ctranslate2, CTranslate2(source, kind=kind))
    results = {name: in_batches(system, texts) for name, system in systems.items()}
    theirs, their_seconds = results["generate"]
    return {
        name: {
            "sentences_per_second": len(texts) / seconds,
            "times_generate": their_seconds / seconds,
            "same_output": _same(own, theirs),
            "same_alone": _same(own[:ALONE], [systems[name]([t])[0] for t in texts[:ALONE]]),
        }
        for name, (own, seconds) in results.items()
    }


def generate(prompt):
    """The peer of every figure: a function from texts to texts."""
    source = Pretrained.find(MODEL)
    tokenizer, model = source.tokenizer(), source.model()

    def write(batch):
        tokens = tokenizer([prompt + text for text in batch], padding=True, return_tensors="pt")
        options = {"num_beams": BEAM, "max_new_tokens": MOST_PIECES, "early_stopping": True}
        return tokenizer.batch_decode(model.generate(**tokens, **options), skip_special_tokens=True)

    return write


def in_batches(system, texts):
    """Its outputs, and the seconds that they took once it was warm."""
    system(texts[:4])
    return timed(map_by_length, system, texts, BATCH)


def _same(first, second):
    return 100 * fmean(a.split() == b.split() for a, b in zip(first, second, strict=True))


def _ours(translator, batch):
    limits = torch.full((len(batch),), MOST_PIECES)
    found = search(translator, translator.read(batch), limits, SearchSettings(width=BEAM))
    return [translator.pieces.decode(own[0].tokens) if own else "" for own in found]


def _ctranslate2(runtime, batch):
    sources = runtime.tokenizer([PROMPT + text for text in batch])["input_ids"]
    found = runtime.search(sources, [MOST_PIECES] * len(batch), SearchSettings(width=BEAM))
    return [runtime.tokenizer.decode(own[0].tokens) if own else "" for own in found]
