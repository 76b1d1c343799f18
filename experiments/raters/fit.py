"""Fit a rater's adapter to the training part of people's ratings, and to examples of our own.

    python experiments/raters/fit.py first first.safetensors
    python experiments/raters/fit.py selector selector.safetensors --start first.safetensors
    python experiments/raters/fit.py judge judge.safetensors

On two cores without bfloat16, each takes 10 minutes to choose its sound pairs and up to 45 to fit.
"""

import argparse
import json
import random
import time
from pathlib import Path
from typing import NamedTuple

import ratings
import torch
import torch.nn.functional as F
from corruptions import Corrupter, sound_pairs
from ratings import Rating
from safetensors.torch import save
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from paralab.inference.settings import SELECTOR
from paralab.models.devices import best_device, quickest_dtype
from paralab.models.pretrained import CLASSIFIER, Pretrained
from paralab.models.rater import Adapter, Rater, fingerprint


class Recipe(NamedTuple):
    base: str
    prior: list[float]  # how the base's own logits speak for the meaning, before any fitting
    seed: int
    rated: float = 1.0  # the share of people's ratings, and of the faults by rule, in an epoch
    labelled: bool = True
    sentences: int = 0  # of those rated for grammar alone
    rate: float = 1e-3


# It chose the outputs that were then labelled.
FIRST = Recipe(SELECTOR, prior=[-0.15, 0.2, -0.1], seed=0, labelled=False)
JUDGE = "cross-encoder/stsb-roberta-base@d576534b67143e2c70ee9966d7fdbf5835728d13"
RECIPES = {
    "first": FIRST,
    "selector": FIRST._replace(seed=2, rated=0.2, labelled=True, rate=6e-4),
    "judge": Recipe(JUDGE, prior=[0.5], seed=1, sentences=6000),
}
RANK, FROZEN_LAYERS = 8, 3
TOKENS_IN_A_BATCH = 900
ADAPTED = ("query", "value", "intermediate.dense", "output.dense")


class Lora(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear
        self.down = nn.Parameter(torch.randn(RANK, linear.in_features) / linear.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(linear.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) + F.linear(F.linear(x, self.down), self.up)


def adaptable(recipe: Recipe) -> tuple[Rater, str]:
    source = Pretrained.find(recipe.base)
    rater = Rater(source.model(CLASSIFIER).requires_grad_(False), source.tokenizer())
    mark = fingerprint(rater.encoder)
    for name, module in list(rater.named_modules()):
        if isinstance(module, nn.Linear) and ".layer." in name:
            module.to(quickest_dtype(best_device()))  # or autocast would round it at each step
            is_late = int(name.split(".layer.")[1].split(".")[0]) >= FROZEN_LAYERS
            if is_late and any(part in name for part in ADAPTED):
                rater.set_submodule(name, Lora(module))
    with torch.no_grad():
        for weight in rater.heads.parameters():
            weight.zero_()
        rater.heads["prior"].weight += torch.tensor(recipe.prior)
        rater.heads["words"].bias -= torch.tensor([3.5, 5.0])
    return rater.to(best_device()), mark


def examples(recipe: Recipe, sound: list[tuple[str, str]], rng: random.Random) -> list[Rating]:
    """One epoch. Each has other faults than the last."""
    rated = [ratings.recased(r) for r in ratings.paraphrases("train")]
    corrupt = Corrupter([text for pair in sound for text in pair], rng)
    passed = [(r.source, r.output) for r in rated if r.passed and len(r.output) < 140]
    sound = rng.sample([pair for pair in sound if len(pair[0]) > 22], 1500)
    same = [(text, text) for text, _ in rng.sample(sound, 600) + rng.sample(passed, 200)]
    faulty = [m for pair in sound + same + rng.sample(passed, 300) for m in corrupt(*pair)]
    kept = [Rating("rule", *pair, 0.95, 1.0) for pair in sound]
    copies = [Rating("rule", r.source, r.source, 1.0, None) for r in rng.sample(rated + kept, 100)]
    rows = rated + faulty + kept + copies
    if recipe.rated < 1:
        rows = rng.sample(rows, int(recipe.rated * len(rows)))
    rows += rng.sample(ratings.sentences("train"), recipe.sentences)
    return rows + ratings.labelled() * recipe.labelled


def batches(rater: Rater, rows: list[Rating], rng: random.Random) -> list[list[Rating]]:
    sizes = map(len, rater.tokenizer([r.source for r in rows], [r.output for r in rows]).input_ids)
    found: list[list[Rating]] = [[]]
    for size, _, row in sorted((s, rng.random(), r) for s, r in zip(sizes, rows, strict=True)):
        if size * (len(found[-1]) + 1) > TOKENS_IN_A_BATCH:
            found.append([])
        found[-1].append(row)
    return rng.sample(found, len(found))


def loss_of(logits: Tensor, batch: list[Rating]) -> Tensor:
    """A row with neither verdict has a fault, which may be of meaning or of grammar."""
    verdicts = [[torch.nan if x is None else x for x in (r.meaning, r.grammar)] for r in batch]
    targets = logits.new_tensor(verdicts)
    known = ~targets.isnan()
    each = F.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    either = -torch.log1p(-F.logsigmoid(logits).sum(1).exp().clamp(max=1 - 1e-6))
    return (each * known).sum() + (either * ~known.any(1)).sum()


def report(rater: Rater, rows: list[Rating]) -> str:
    logits = rater.eval().rate([(r.source, r.output) for r in rows])
    lines = []
    for column, name in enumerate(("meaning", "grammar")):
        for part in ("all", *ratings.SETS):
            asked = [
                (getattr(r, name), found[column])
                for r, found in zip(rows, logits, strict=True)
                if getattr(r, name) is not None and part in ("all", r.set)
            ]
            if len({verdict for verdict, _ in asked}) == 2:
                lines.append(f"{name} {part} {roc_auc_score(*zip(*asked, strict=True)):.3f}")
    return ", ".join(lines)


def saved_name(name: str) -> str:
    return name.replace(".up", ".weight.up").replace(".down", ".weight.down")


def fit(recipe: Recipe, epochs: int, out: Path, start: Path | None) -> None:
    torch.manual_seed(recipe.seed)
    rng, (rater, mark) = random.Random(recipe.seed), adaptable(recipe)
    sound = sound_pairs(random.Random(0))
    plan = [batches(rater, examples(recipe, sound, rng), rng) for _ in range(epochs)]
    steps, started = sum(map(len, plan)), time.monotonic()
    trained = {name: weight for name, weight in rater.named_parameters() if weight.requires_grad}
    if start:
        earlier = Adapter.read(start).weights
        rater.load_state_dict({name: earlier[saved_name(name)] for name in trained}, strict=False)
    heads = list(rater.heads.parameters())
    groups = [[w for name, w in trained.items() if not name.startswith("heads")], heads]
    optimizer = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=0.0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        [recipe.rate, recipe.rate / 2],
        steps + 1,
        pct_start=0.05,
        anneal_strategy="linear",
    )
    device = best_device()
    rounded = quickest_dtype(device) == torch.bfloat16
    for epoch in plan:
        rater.eval()  # dropout costs a third of the time on a CPU, and LoRA has little to overfit
        total = 0.0
        with torch.autocast(device.type, torch.bfloat16, enabled=rounded, cache_enabled=False):
            for step, batch in enumerate(epoch, start=1):
                loss = loss_of(rater([(r.source, r.output) for r in batch]), batch)
                (loss / 24).backward()
                nn.utils.clip_grad_norm_(trained.values(), 2.0)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
                total = 0.98 * total + 0.02 * loss.item() / len(batch)
                if step % 50 == 0:
                    seconds = time.monotonic() - started
                    print(f"{step}/{len(epoch)}: loss {total:.3f}, {seconds:.0f} s", flush=True)
            print("AUC:", report(rater, list(map(ratings.recased, ratings.paraphrases("valid")))))
        weights = {saved_name(name): weight.half().cpu() for name, weight in trained.items()}
        if start:  # halfway, it still agrees with people, and is nearly as strict
            weights = {name: ((w + earlier[name]) / 2).half() for name, w in weights.items()}
        card = {"base": recipe.base, "fingerprint": mark}
        out.write_bytes(save(weights, {"card": json.dumps(card)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rater", choices=RECIPES)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--start", type=Path, help="an adapter to go on from")
    options = parser.parse_args()
    fit(RECIPES[options.rater], options.epochs, options.out, options.start)
