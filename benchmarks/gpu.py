"""Does paralab work on this GPU, and how fast? It needs no network, and ends within eight minutes.

    python benchmarks/gpu.py [--out FILE.json] [--only NAME ...]
    python benchmarks/gpu.py --device cpu --quick    # a rehearsal, whose timings mean nothing

Every module trains in bfloat16, restarts, is used, and is compared with the CPU. Then the papers'
sizes are timed. The text is the sample's, the pretrained models are random, and WordNet is empty.
"""

import argparse
import json
import logging
import os
import random
import shlex
import sys
import time
import traceback
import warnings
from dataclasses import asdict, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch
import transformers
import yaml
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from speed.arithmetic import Meter, matmul_rate

import paralab
from paralab.baselines.dnpg import Dnpg
from paralab.baselines.editing import Editing
from paralab.baselines.lbow import Lbow
from paralab.baselines.liu import Liu
from paralab.baselines.mtl import Mtl
from paralab.baselines.pointer import Pointer
from paralab.baselines.sowreap import SowReap
from paralab.baselines.transformer import Transformer
from paralab.config import build_settings, changed, one_line
from paralab.data import wordnet
from paralab.data.bitext import hold_out, sample_bitext
from paralab.data.sample import build_sample, planted_rules
from paralab.data.text_datamodule import BitextDataModule, ParaphraseDataModule
from paralab.evaluation.provenance import digest, provenance
from paralab.io import write_text
from paralab.methods import get_method
from paralab.models.devices import best_device, describe
from paralab.models.pretrained import save_pretrained
from paralab.models.vocabulary import BOS, EOS, PAD, SPECIALS, pad
from paralab.ruler import CodePredictor, Generator, Reinforce, RuleEvaluator, RuleLearner, Separator
from paralab.set2seq.module import Set2Seq
from paralab.set2seq.settings import TranslatorSize
from paralab.set2seq.translator import TranslatorModule, TranslatorNetwork, learn_bpe

RECIPES = Path(__file__).parents[1] / "experiments"
MODULES = [
    *("pg_alpha", "learner", "pg_beta", "pg_beta_t5", "separator", "predictor"),
    *("set2seq", "set2seq_t5", "translator", "transformer", "lbow", "editing"),
    *("pointer", "mtl", "dnpg", "sowreap", "liu"),
]
PAPERS = {
    **{f"ruler/{stage}": "ruler-paper-gpu.yaml" for stage in ("pg_alpha", "learner", "pg_beta")},
    **{f"separator/{stage}": "baselines/separator-paper.yaml" for stage in ("paper", "predictor")},
    **{f"{method}/paper": f"{method}-paper.yaml" for method in ("set2seq", "translator")},
}
CHECKS = [(name, check) for name in MODULES for check in ("train", "restart", "use", "cpu")]
CHECKS += [(name, "speed") for name in PAPERS]
LAST_START = 7 * 60  # seconds; a check that would start later fails instead
REPEATED_STEPS = 3  # by a restart
# How far a restart may end from the unbroken run, as a share of the way that those steps go.
RESTART_TOLERANCE = 0.1
ROUNDING = 1e-4  # of a float32 loss, relative
RULES = [f"{a} -> {b}".lower().replace("?", " ?") for a, b in planted_rules() if "$2" not in a][:60]


class Scale(NamedTuple):
    steps: int
    batch_size: int
    width: int
    layers: int
    texts: int  # to validate, test and paraphrase
    warm_up: int
    timed_steps: int
    matrix: int  # the side of the product that gives the matrix rate


FULL, QUICK = Scale(150, 32, 64, 2, 16, 10, 30, 8192), Scale(8, 8, 32, 1, 1, 1, 1, 256)


def expect(condition, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def weights(state: dict) -> torch.Tensor:
    return torch.cat([x.flatten().cpu() for x in state.values() if x.is_floating_point()])


class Watch(Callback):
    """Keeps each step's loss, and where and in which format the module computed it."""

    def on_train_start(self, trainer, module) -> None:
        self.losses, self.formats, self.first = [], set(), weights(module.state_dict())
        self._hook = module.register_forward_pre_hook(self._note)

    def _note(self, module, inputs) -> None:
        kind = next(module.parameters()).device.type
        if module.training:
            self.formats.add(
                (kind, torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind))
            )

    def on_train_batch_end(self, trainer, module, outputs, batch, index) -> None:
        self.losses.append(outputs["loss"].detach())

    def on_train_end(self, trainer, module) -> None:
        self._hook.remove()
        expected = {(module.device.type, torch.bfloat16)}
        expect(self.formats == expected, f"it computed in {self.formats}")
        expect(torch.stack(self.losses).isfinite().all(), "a loss is not finite")


class Bench:
    """The data and stand-ins, and the checks. Each check returns its figures, or raises."""

    def __init__(self, device: torch.device, quick: bool, folder: Path) -> None:
        self.device, self.quick, self.folder = device, quick, folder
        self.scale = scale = QUICK if quick else FULL
        sample, few = build_sample(), slice(scale.texts)
        train = sample.train[:60] if quick else sample.train
        sample = replace(sample, train=train, valid=sample.valid[few], test=sample.test[few])
        self.pairs = ParaphraseDataModule(sample)
        self.texts = [cluster[0] for cluster in sample.valid]
        lines, valid, test = hold_out(sample_bitext(), scale.texts, scale.texts)
        self.bitext = BitextDataModule(lines[:: 50 if quick else 1], valid, test)
        translations = sample_bitext()._replace(lines=list(self.bitext.train)).as_dataset()
        self.bilingual = ParaphraseDataModule(
            sample, valid_items=scale.texts, pairs_from=translations
        )
        self.tokenizer = learn_bpe(
            chain(*lines[::10], ["translate English to German: related"]), 600
        )
        self.trained, self.stand_in, self.peak = map(
            cache, (self.trained, self.stand_in, self.peak)
        )

        (words := folder / "wordnet").mkdir()
        for name in wordnet.FILES:
            (words / name).write_text("  1 WordNet 0.0 Copyright\n" * (name == "data.adj"))
            (words / name).chmod(0o644)
        os.environ["PARALAB_WORDNET"] = str(words)

    def stand_in(self, kind: str, width: int = 32, tokenizer=None) -> str:
        """The folder of a random t5, translator or bert. The last is a selector too."""
        tokenizer = tokenizer or self.tokenizer
        ids = {"vocab_size": len(tokenizer), "pad_token_id": PAD}
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            if kind == "t5":
                ids |= {"eos_token_id": EOS, "decoder_start_token_id": BOS}
                sizes = {"d_model": width, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4}
                config = transformers.T5Config(feed_forward_proj="gated-gelu", **ids, **sizes)
                model = transformers.T5ForConditionalGeneration(config)
            elif kind == "bert":
                sizes = {"num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 8}
                labels = {0: "other", 1: "entailment"}
                config = transformers.BertConfig(hidden_size=width, id2label=labels, **ids, **sizes)
                model = transformers.BertForSequenceClassification(config)
            else:
                size = TranslatorSize(width=width, layers=1, feedforward=64)
                model = TranslatorNetwork(len(tokenizer), size).model
                # Nearly without a view of its own, or no sentence of the hybrid's would end.
                torch.nn.init.constant_(model.get_decoder().layer_norm.weight, 0.01)
        save_pretrained(model, tokenizer, path := self.folder / f"{kind}-{width}-{len(tokenizer)}")
        return str(path)

    def new(self, name: str):
        """An untrained module, and the callbacks that it needs."""
        if name == "learner":
            alpha = self.trained("pg_alpha")[0]
            return RuleLearner(alpha), [Reinforce(RuleEvaluator(alpha, self.pairs, tau=0.0))]
        if name == "predictor":
            return CodePredictor.of(self.trained("separator")[0]), []
        size, layers = (
            {"width": self.scale.width, "feedforward": 64, "dropout": 0.1},
            self.scale.layers,
        )
        if name == "translator":
            return TranslatorModule(
                size | {"layers": layers}, self.tokenizer, learning_rate=1e-2
            ), []
        size |= {"encoder_layers": layers, "decoder_layers": layers, "min_clusters": 2}
        decoding = {"selection": {"selector": self.stand_in("bert"), "min_entailment": 0.0}}
        decoding |= {"steps": 10} if name == "editing" else {}
        t5 = self.stand_in("t5")
        if name == "set2seq_t5":
            translator = {"model": t5, "back": self.stand_in("translator")}
            blocked = decoding | {"blocking": 2.0}
            return Set2Seq(translator, decoding=blocked, learning_rate=1e-2, pretrained=t5), []
        make = {
            "pg_alpha": Generator,
            "pg_beta": partial(Generator, RULES),
            "pg_beta_t5": partial(Generator, RULES, t5),
            "separator": partial(Separator, RULES),
            "set2seq": partial(Set2Seq, {"model": t5, "back": self.stand_in("translator")}),
            "transformer": Transformer,
            "lbow": Lbow,
            "editing": Editing,
            "pointer": Pointer,
            "mtl": Mtl,
            "dnpg": Dnpg,
            "sowreap": SowReap,
            "liu": Liu,
        }[name]
        return make(network=size, decoding=decoding, learning_rate=1e-2), []

    def fit(self, module, callbacks, steps, batch_size, checkpoint=None, **flags) -> Trainer:
        """All the steps are one epoch."""
        data = self.data(module)
        data.batch_size, data.epoch_batches = batch_size, steps
        trainer = Trainer(
            accelerator=self.device.type,
            devices=1,
            precision="bf16-mixed",
            deterministic="warn",  # as in `paralab train` on a GPU
            gradient_clip_val=1.0,
            max_epochs=1,
            num_sanity_val_steps=0,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=any(isinstance(own, ModelCheckpoint) for own in callbacks),
            enable_progress_bar=False,
            enable_model_summary=False,
            **flags,
        )
        trainer.fit(module, data, ckpt_path=checkpoint)
        return trainer

    def data(self, module):
        return {TranslatorModule: self.bitext, Liu: self.bilingual}.get(type(module), self.pairs)

    def trained(self, name: str):
        torch.manual_seed(0)
        (module, callbacks), watch = self.new(name), Watch()
        saver = ModelCheckpoint(
            self.folder, name, every_n_train_steps=self.scale.steps - REPEATED_STEPS
        )
        trainer = self.fit(module, [*callbacks, watch, saver], *self.scale[:2])
        return module, trainer, watch

    def train(self, name: str) -> dict:
        module, trainer, watch = self.trained(name)
        valid = trainer.callback_metrics[module.monitor]
        expect(valid.isfinite(), f"{module.monitor} is {valid}")
        expect(not weights(module.state_dict()).equal(watch.first), "no weight has moved")
        if name == "learner":  # its loss is no measure of it
            return {module.monitor: valid.item()}
        first, *_, last = (part.mean().item() for part in torch.stack(watch.losses).chunk(5))
        expect(
            last < (1 if self.quick else 0.9) * first,
            f"the loss went from {first:.3f} to {last:.3f}",
        )
        return {"first_loss": first, "last_loss": last}

    def restart(self, name: str) -> dict:
        unbroken, path = weights(self.trained(name)[0].state_dict()), self.folder / f"{name}.ckpt"
        saved = weights(torch.load(path, weights_only=True)["state_dict"])
        (module, callbacks), watch = self.new(name), Watch()
        self.fit(module, [*callbacks, watch], *self.scale[:2], path, limit_val_batches=0)
        expect(len(watch.losses) == REPEATED_STEPS, f"it took {len(watch.losses)} more steps")
        gap = (weights(module.state_dict()).dist(unbroken) / saved.dist(unbroken)).item()
        expect(gap <= RESTART_TOLERANCE, f"it ends {gap:.2g} of the way from the unbroken run")
        return {"gap": gap}

    def use(self, name: str) -> dict:
        """Collect rules, or translate, or else test, save, load and paraphrase."""
        module, trainer, _ = self.trained(name)
        if name == "learner":
            evaluator = RuleEvaluator(
                self.trained("pg_alpha")[0].to(self.device), self.pairs, tau=0.0
            )
            limits = {"min_support": 2, "min_interchange": 0.0, "sample": 16}
            rules = module.to(self.device).collect_rules(evaluator, **limits)
            expect(rules, "it found no rule")
            return {"rules": len(rules)}
        module.preset = "fast"
        [scores] = trainer.test(module, self.data(module), verbose=False)
        expect(torch.tensor([*scores.values()]).isfinite().all(), f"its scores are {scores}")
        if name == "translator":
            found = module.to(self.device).eval().translate(self.texts)
        else:
            module.save(self.folder / name)
            model = paralab.load(self.folder / name)
            part = getattr(model, "generator", None) or getattr(model, "set2seq", None)
            place = next((part.network if part else model.models).parameters()).device
            expect(place == self.device, f"it was loaded onto {place}")
            presets = ["best"] if self.quick else ["best", "paper"]
            found = list(chain(*(model.paraphrase(self.texts, n=2, preset=p) for p in presets)))
        expect(any(found) or self.quick, "it wrote nothing")  # a few steps teach no ending
        return {"answered": sum(map(bool, found)), "asked": len(found)}

    def cpu(self, name: str) -> dict:
        """In float32. A near tie may change one output in eight."""
        module = self.trained(name)[0].eval()
        batch = next(iter(self.data(module).test_dataloader()))
        (ours, written), (theirs, expected) = (
            _float32(module.to(device), batch) for device in (self.device, "cpu")
        )
        error = ((ours - theirs).abs() / theirs.abs().clamp(min=1)).max().item()
        unequal = sum(a != b for a, b in zip(written, expected, strict=True))
        expect(error <= ROUNDING, f"the losses differ by {error:.2g}")
        expect(any(expected) or self.quick, "it wrote nothing to compare")
        expect(unequal <= len(expected) // 8, f"{unequal} of {len(expected)} outputs differ")
        return {"loss_error": error, "unequal_outputs": unequal}

    def peak(self) -> float:
        return matmul_rate(self.device, torch.bfloat16, self.scale.matrix)

    def speed(self, name: str) -> dict:
        """The learner's time includes its evaluator's, but its operations do not."""
        module, callbacks, stage = self.at_paper_size(name)
        warm_up, steps = self.scale.warm_up, self.scale.timed_steps
        meter, size = Meter(steps, warm_up, 1), 4 if self.quick else stage.batch_size
        self.fit(module, [*callbacks, Watch(), meter], warm_up + steps, size, limit_val_batches=0)
        figures = meter.figures(self.peak())
        expect(0 < figures["share"] < 100, f"a share of {figures['share']:.3g}% cannot be right")
        millions = sum(own.numel() for own in module.parameters()) / 1e6
        return {"million_weights": millions, "steps_per_second": steps / meter.seconds, **figures}

    def at_paper_size(self, name: str):
        """A module as its recipe has it, with its callbacks and its stage's settings."""
        method, _, part = name.partition("/")
        recipe = yaml.safe_load((RECIPES / PAPERS[name]).read_bytes())
        small = (
            {"network": {"width": 32, "feedforward": 32, "vocabulary": 1000}} if self.quick else {}
        )
        if self.quick and "separator" in recipe:
            small["separator"] = {"predictor_width": 32}
        s = build_settings(get_method(method).settings, recipe, small)
        network, most = asdict(s.network), s.network.vocabulary
        # The output layer is much of the cost, so made-up words fill the vocabulary.
        fillers = [f"word{number}" for number in range(most)]

        def filled(module):
            known = module.read_vocabularies(self.pairs)
            if "words" in known:
                known["words"] = [*known["words"], *fillers][:most]
            else:
                known["pieces"] = list(range(SPECIALS, most))
            module.build(known)
            module.vocabularies = known
            return module

        if method in ("translator", "set2seq"):
            tokenizer = learn_bpe(chain(*self.bitext.train), most)
            tokenizer.add_tokens(fillers[len(tokenizer) :])
            if method == "translator":
                return TranslatorModule(network, tokenizer, **s.stage.rates), [], s.stage
            sections = (
                self.stand_in("t5", 32, tokenizer),
                asdict(s.wordset),
                asdict(s.text),
                network,
            )
            return filled(Set2Seq(*sections, **s.stage.rates)), [], s.stage
        if part in ("pg_alpha", "learner"):
            alpha, stage = filled(Generator(network=network, **s.alpha.arguments)), s.learner
            if part == "pg_alpha":
                return alpha, [], s.alpha
            evaluator = RuleEvaluator(alpha, self.pairs, **asdict(s.evaluator))
            reinforce = Reinforce(evaluator, stage.rollouts, stage.exploration, stage.clip_negative)
            return RuleLearner(alpha, stage.max_changes, **stage.rates), [reinforce], stage
        own = asdict(s.separator) | {"embeddings": self.stand_in("bert", s.network.width)}
        if method == "ruler":
            return filled(Separator(RULES, own, network=network, **s.beta.arguments)), [], s.beta
        separator, stage = filled(Separator(None, own, **s.arguments)), s.separator.predictor
        if part == "predictor":
            return CodePredictor.of(separator, **stage.rates), [], stage
        return separator, [], s.stage


@torch.no_grad()
def _float32(module, batch) -> tuple[torch.Tensor, list]:
    """The loss and the greedy outputs; or the learner's logits and rules."""
    if isinstance(module, RuleLearner):
        return module(batch.pairs).logits.cpu(), module.propose(batch.pairs)
    sides = map(pad, zip(*module.encode(batch, random.Random(0)), strict=True))
    loss = module(*(side.to(module.device) for side in sides)).cpu()
    if isinstance(module, TranslatorModule):
        return loss, module.translate(batch.sources)
    # set2seq goes without its translators, which are never in float32 on a GPU.
    model = (module.validation_paraphraser() or module.paraphraser()).under("paper")
    model = replace(model, decoding=changed(model.decoding, {"search.strategy": "greedy"}))
    return loss, [[c.text for c in draw.candidates] for draw in model.draw(batch.sources, 1, 0)]


def attempt(bench: Bench, name: str, check: str, deadline: float) -> dict:
    """One row of the table, which is printed at once, in case the process dies later."""
    start = time.monotonic()
    try:
        expect(start < deadline, "there was no time left for it")
        outcome = {"passed": True, "figures": getattr(bench, check)(name)}
        note = ", ".join(f"{key} {value:.4g}" for key, value in outcome["figures"].items())
    except Exception as error:
        traceback.print_exc()
        note = f"{type(error).__name__}: {one_line(error)}"
        outcome = {"passed": False, "error": note}
    seconds, verdict = time.monotonic() - start, "ok" if outcome["passed"] else "FAILED"
    print(f"{name:21}{check:9}{verdict:7}{seconds:5.1f} s  {note[:200]}", flush=True)
    return {"name": name, "check": check, "seconds": seconds, **outcome}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--quick", action="store_true", help="tiny networks, and fewer steps")
    parser.add_argument(
        "--only", nargs="+", choices=[*MODULES, *PAPERS], metavar="NAME", help="of: %(choices)s"
    )
    parser.add_argument("--out", type=Path, help="a file for the table as JSON")
    options, deadline = parser.parse_args(), time.monotonic() + LAST_START
    if options.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # or paralab.load would take a GPU
    elif not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU. To rehearse without one, give --device cpu --quick.")
    torch.backends.cudnn.allow_tf32 = False  # or an LSTM's float32 would have 10 bits
    for logger in ("paralab", "pytorch_lightning", "lightning_fabric"):
        logging.getLogger(logger).setLevel(logging.ERROR)
    warnings.simplefilter("ignore", PossibleUserWarning)
    warnings.filterwarnings(
        "ignore", ".*(LeafSpec|Checkpoint directory|Be aware that when|IterableDataset)"
    )

    device, rows = best_device(), []
    recipe = {"command": shlex.join(["python", *sys.argv])}
    formats = {"training": "bf16-mixed"}
    about = provenance(recipe, digest(build_sample()), formats, describe(device))
    about |= {"torch": torch.__version__, "quick": options.quick}
    print(*(f"{key}: {value}" for key, value in about.items()), sep="; ")
    with TemporaryDirectory() as folder:
        bench = Bench(device, options.quick, Path(folder))
        for name, check in CHECKS:
            if name in (options.only or [name]):
                rows.append(attempt(bench, name, check, deadline))
                if options.out:
                    write_text(options.out, json.dumps(about | {"checks": rows}, indent=1) + "\n")
    failed = sum(not row["passed"] for row in rows)
    print(f"{len(rows) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
