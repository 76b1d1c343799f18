"""Good paraphrases a second from `general`, and from its weights in transformers and CTranslate2.

    PARALAB_CORPORA=path python benchmarks/general_speed.py [--count 40]

It needs an idle machine, and the data of general.py. A peer gives its likeliest output, from greedy
search and from `general`'s own beam. The judge says which are good.
"""

import argparse
import json
import sys
import time
from functools import partial
from statistics import fmean

from general import ours, plain, sentences
from heading import heading

import paralab
from paralab.evaluation.judges import verdicts
from paralab.inference.generator import Prompt
from paralab.inference.settings import SearchSettings
from paralab.text.sentence import Sentence

ROWS = 96  # in a batch of transformers


def ctranslate2(model, width, texts):
    prompts = [Prompt.plain(Sentence(text)) for text in texts]
    beams = model.generator.write(prompts, SearchSettings(width=width, runtime="ctranslate2"), 0)
    return [[candidate.text for candidate in beam] for beam in beams]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=40, help="of each kind")
    texts = [text for own in sentences("test", parser.parse_args().count).values() for text in own]
    model, whole = paralab.load("general"), paralab.load("general", {"precision": "float32"})
    systems = {"general": partial(ours, model, "best")}
    for width in (1, model.decoding.search.width):
        systems[f"ctranslate2_int8_beam_{width}"] = partial(ctranslate2, model, width)
        systems[f"transformers_beam_{width}"] = plain(whole, width, min(32, ROWS // width))

    results = heading(texts) | {"sentences": len(texts)}
    for name, system in systems.items():
        system(["Loading a model is not timed."])
        started = time.monotonic()
        found = system(texts)
        rate = len(texts) / (time.monotonic() - started)
        pairs = [(text, own[0] if own else text) for text, own in zip(texts, found, strict=True)]
        good = fmean(verdict["good"] for verdict in verdicts(pairs))
        results[name] = {"sentences_per_second": rate, "good": 100 * good}
        results[name]["good_per_second"] = rate * good
        print(name, results[name], file=sys.stderr)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
