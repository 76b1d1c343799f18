"""Whether each output kept the meaning, was reworded and is fluent. iBLEU tells none of these.

The two models only measure. Nothing in paralab trains on their word or selects by it.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F

from paralab.data.batching import map_by_length
from paralab.errors import ParalabError
from paralab.evaluation.results import Record
from paralab.models.devices import best_device
from paralab.models.pretrained import Entailment, Pretrained
from paralab.text.words import bare, changed_share, split_words

# Pinned, so that a verdict is the same wherever and whenever it is given.
ENTAILMENT_NAME = "facebook/bart-large-mnli"
ENTAILMENT_MODEL = f"{ENTAILMENT_NAME}@d7645e127eaf1aefc7862fd59a17a5aa8558b8ce"
LANGUAGE_MODEL = "openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e"

LEAST_ENTAILMENT = 0.5
LEAST_EDITS = 0.25  # of the longer side's words
MOST_EXTRA_LOSS = 0.5  # nats a token
MOST_TOKENS = 500
BATCH_SIZE = 16


def judged(records: Sequence[Record]) -> list[Record]:
    pairs = [(record.source, record.output) for record in records]
    loss = token_losses([text.lower() for pair in pairs for text in pair])
    entailment = entailments(pairs + [(output, source) for source, output in pairs])
    results = []
    for record, (source, output) in zip(records, pairs, strict=True):
        both_ways = min(entailment[source, output], entailment[output, source])
        verdict = {
            "kept": both_ways > LEAST_ENTAILMENT,
            "reworded": is_reworded(source, output),
            "fluent": loss[output.lower()] <= loss[source.lower()] + MOST_EXTRA_LOSS,
        }
        results.append(record._replace(verdict=verdict | {"good": all(verdict.values())}))
    return results


def is_reworded(source: str, output: str) -> bool:
    return changed_share(bare(split_words(source)), bare(split_words(output))) >= LEAST_EDITS


def refuse_as_selector(selector: str | None) -> None:
    """A model's outputs would pass the judge that chose them, so that verdict means nothing."""
    name = (selector or "").rsplit("@", 1)[0].lower()
    if selector and (config := Path(selector, "config.json")).is_file():
        copied = json.loads(config.read_bytes())
        if (copied.get("model_type"), copied.get("d_model")) == ("bart", 1024):
            name = ENTAILMENT_NAME  # a copy has lost its name
    if name.split("/")[-1] == ENTAILMENT_NAME.split("/")[-1]:
        raise ParalabError(
            f"{ENTAILMENT_NAME} is the judge of meaning, so it cannot judge the outputs that it "
            "selected. Use another --decoding.selection.selector, or leave out --judge."
        )


def entailments(pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], float]:
    """The probability that the first of each pair entails the second."""
    measure = Entailment(Pretrained.find(ENTAILMENT_MODEL), exact=True)
    return dict(zip(pairs, measure(pairs, BATCH_SIZE, "judging meaning"), strict=True))


@torch.no_grad()
def token_losses(texts: Sequence[str]) -> dict[str, float]:
    """Each text's loss per token. An empty one's is infinite."""
    source = Pretrained.find(LANGUAGE_MODEL)
    tokenizer, model = source.tokenizer(), source.model("AutoModelForCausalLM")
    tokenizer.pad_token = tokenizer.eos_token

    def measure(batch: list[str]) -> list[float]:
        tokens = tokenizer(batch, padding=True, return_tensors="pt").to(model.device)
        targets, real = tokens["input_ids"], tokens["attention_mask"]
        logits = model(F.pad(targets[:, :-1], (1, 0), value=tokenizer.bos_token_id)).logits
        losses = F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        return ((losses.view_as(real) * real).sum(1) / real.sum(1)).tolist()

    if long := [t for t in texts if len(tokenizer.tokenize(t, verbose=False)) > MOST_TOKENS]:
        raise ParalabError(
            f"The judges take sentences of up to {MOST_TOKENS} tokens, and one is longer: "
            f"{long[0][:60]!r}. Leave it out, or score without --judge."
        )
    model.to(best_device())
    distinct = sorted(set(texts) - {""})
    losses = map_by_length(measure, distinct, BATCH_SIZE, task="judging fluency")
    return {"": torch.inf} | dict(zip(distinct, losses, strict=True))
