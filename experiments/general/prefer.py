"""The second stage of `general`: it learns to prefer sound paraphrases to wrong ones like them.

python experiments/general/prefer.py FIRST_STAGE OUT
"""

import json
from argparse import ArgumentParser
from pathlib import Path

from peft import set_peft_model_state_dict
from pytorch_lightning import seed_everything
from safetensors.torch import load_file
from train import DECODING, LAYERS, RANK, fit, written

from paralab.baselines.finetune import FineTune
from paralab.data import ParaphraseDataModule
from paralab.data.pairs import TextPair
from paralab.inference.pretrained import ADAPTER
from paralab.models import lora
from paralab.training.preference import Preferring

PREFERENCES = Path(__file__).parent / "preferences.jsonl"


class Preferences(ParaphraseDataModule):
    """A pair's one reference is the wrong output."""

    def training_pairs(self, rng):
        rows = map(json.loads, PREFERENCES.read_bytes().splitlines())
        pairs = [TextPair(row["source"], row["sound"], references=[row["wrong"]]) for row in rows]
        return rng.sample(pairs, len(pairs))


class Prefer(Preferring, FineTune):
    pass


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder that train.py made")
    parser.add_argument("out", type=Path, help="a new model folder")
    parser.add_argument("--steps", type=int, default=350)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists")

    seed_everything(0)
    adapter, data = options.model / ADAPTER, Preferences(written(), batch_size=6)
    module = Prefer(lora.base_of(adapter), RANK, LAYERS, decoding=DECODING, learning_rate=2e-3)
    module.prepare(data)
    set_peft_model_state_dict(module.generator.adapted, load_file(adapter / lora.WEIGHTS))
    fit(module, data, options.steps, options.out)


if __name__ == "__main__":
    main()
