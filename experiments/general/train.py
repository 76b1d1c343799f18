"""The first stage of `general`: a LoRA on Flan-T5, from the model-written sentences in written/.

python experiments/general/train.py OUT
"""

import random
from argparse import ArgumentParser
from pathlib import Path

from pytorch_lightning import Trainer, seed_everything

from paralab.baselines.finetune import FineTune
from paralab.data import ParaphraseDataModule
from paralab.data.dataset import Dataset
from paralab.data.pairs import TextPair
from paralab.inference.guard import Guard

VALIDATION, RANK = 100, 2
# T5's queries and keys are small beside its other weights, and would want a lower rate.
LAYERS = ["v", "o", "wi_0", "wi_1", "wo"]
DECODING = {
    "search": {"strategy": "beam", "width": 12},
    "beam": 0,
    "first_beam": 4,
}


def written():
    """Each line has a sentence and two paraphrases of it."""
    files = sorted((Path(__file__).parent / "written").glob("*.txt"))
    lines = [line.split(" | ") for file in files for line in file.read_text("utf-8").splitlines()]
    random.Random(0).shuffle(lines)
    held_out, train = lines[:VALIDATION], lines[VALIDATION:]
    return Dataset("model-written sentences", False, train, held_out, held_out)


class Written(ParaphraseDataModule):
    def training_pairs(self, rng):
        """One for each line. A line's first sentence may be clumsy, so it is never a target."""
        pairs = []
        for source, *targets in self.dataset.train:
            guard = Guard(source)
            if sound := [target for target in targets if not guard.fault(target)]:
                pairs.append(TextPair(source, rng.choice(sound)))
        return rng.sample(pairs, len(pairs))


def fit(module, data, steps, out):
    trainer = Trainer(
        max_steps=steps,
        gradient_clip_val=1.0,
        limit_val_batches=0,
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(module, data)
    module.save(out)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new model folder")
    parser.add_argument("--pretrained", default="google/flan-t5-large")
    parser.add_argument("--steps", type=int, default=560)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists")

    seed_everything(0)
    module = FineTune(options.pretrained, RANK, LAYERS, decoding=DECODING, learning_rate=4e-3)
    fit(module, Written(written(), batch_size=8), options.steps, options.out)


if __name__ == "__main__":
    main()
