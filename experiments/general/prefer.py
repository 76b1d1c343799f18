"""The second stage of `general`: it learns to prefer sound paraphrases to wrong ones like them.

python experiments/general/prefer.py FIRST_STAGE OUT

The loss is that of contrastive preference optimisation (Xu et al. 2024).
"""

import json
from argparse import ArgumentParser
from pathlib import Path

import torch.nn.functional as F
from peft import set_peft_model_state_dict
from pytorch_lightning import seed_everything
from safetensors.torch import load_file
from train import DECODING, LAYERS, RANK, fit, written

from paralab.baselines.finetune import FineTune
from paralab.data import ParaphraseDataModule
from paralab.data.pairs import TextPair
from paralab.inference.pretrained import ADAPTER
from paralab.models import lora
from paralab.models.vocabulary import pad

PREFERENCES = Path(__file__).parent / "preferences.jsonl"
BETA = 0.25  # on the difference of two outputs' log-probabilities


class Preferences(ParaphraseDataModule):
    """A pair's one reference is the wrong output."""

    def training_pairs(self, rng):
        rows = map(json.loads, PREFERENCES.read_bytes().splitlines())
        pairs = [TextPair(row["source"], row["sound"], references=[row["wrong"]]) for row in rows]
        return rng.sample(pairs, len(pairs))


class Prefer(FineTune):
    def training_step(self, batch, index):
        sound = self.encode(batch)
        wrong = self.encode(batch._replace(targets=[text for [text] in batch.references]))
        examples = [example for pair in zip(sound, wrong, strict=True) for example in pair]
        source, target = (pad(side).to(self.device) for side in zip(*examples, strict=True))
        of_sound, of_wrong = self.network(source, target).sum(1).view(-1, 2).T
        likelihood = of_sound.sum() / self.weight(target[::2])
        contrast = F.softplus(BETA * (of_sound - of_wrong)).mean()
        self.log_dict({"likelihood": likelihood, "contrast": contrast}, prog_bar=True)
        return likelihood + contrast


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
