"""Beam search with flan-t5-small: ours, transformers' generate, and CTranslate2."""

import torch
from replay import timed

from paralab.inference.ctranslate import CTranslate2
from paralab.inference.search import search
from paralab.inference.settings import SearchSettings
from paralab.models.pretrained import Pretrained
from paralab.set2seq.roundtrip import Translator

MODEL, PROMPT = "google/flan-t5-small", "translate English to German: "
SENTENCES, BATCH, BEAM, MOST_PIECES = 256, 32, 4, 64


def measure(run, dataset) -> dict:
    source = Pretrained.find(MODEL)
    tokenizer, reference = source.tokenizer(), source.model()
    translator = Translator(source.model(), tokenizer, PROMPT)
    texts = sorted((cluster[0] for cluster in dataset.valid[:SENTENCES]), key=len)
    batches = [texts[start : start + BATCH] for start in range(0, len(texts), BATCH)]

    def generate(batch):
        options = {"num_beams": BEAM, "max_new_tokens": MOST_PIECES, "early_stopping": True}
        return reference.generate(**translator.read(batch), **options).tolist()

    def ours(batch):
        limits = torch.full((len(batch),), MOST_PIECES)
        found = search(translator, translator.read(batch), limits, SearchSettings(width=BEAM))
        return [own[0].tokens if own else [] for own in found]

    systems = {"generate": generate, "ours": ours}
    systems |= {f"ctranslate2_{kind}": _ctranslate2(source, kind) for kind in ("float32", "int8")}
    outputs, seconds = {}, {}
    for name, system in systems.items():
        system(batches[0][:4])
        written, times = zip(*(timed(system, batch) for batch in batches), strict=True)
        outputs[name] = [translator.pieces.decode(pieces) for own in written for pieces in own]
        seconds[name] = sum(times)
    return {
        name: {
            "sentences_per_second": len(texts) / seconds[name],
            "times_generate": seconds["generate"] / seconds[name],
            "same_output": 100 * sum(map(str.__eq__, own, outputs["generate"])) / len(texts),
        }
        for name, own in outputs.items()
    }


def _ctranslate2(source, kind):
    runtime = CTranslate2(source, kind=kind)

    def translate(batch):
        sources = runtime.tokenizer([PROMPT + text for text in batch])["input_ids"]
        found = runtime.search(sources, [MOST_PIECES] * len(batch), SearchSettings(width=BEAM))
        return [own[0].tokens if own else [] for own in found]

    return translate
