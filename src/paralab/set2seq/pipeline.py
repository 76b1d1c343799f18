"""`paralab train set2seq`: one stage, and the scores of the hybrid and of its two parts."""

from dataclasses import asdict
from typing import Any

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.set2seq.hybrid import HybridParaphraser
from paralab.set2seq.module import Set2Seq
from paralab.set2seq.settings import Decoder, Set2SeqSettings
from paralab.training.report import Details, Scored, finish, paraphrase_command
from paralab.training.run import Run
from paralab.training.trainer import fit

NAMES: dict[Decoder, str] = {
    "hybrid": "hybrid",
    "set2seq": "set2seq alone",
    "roundtrip": "round trip alone",
}


def train(settings: Set2SeqSettings, data: ParaphraseDataModule, run: Run) -> str | None:
    sections = ("translator", "wordset", "text", "network", "decoding")
    arguments: dict[str, Any] = {name: asdict(getattr(settings, name)) for name in sections}
    module = Set2Seq(**arguments, pretrained=settings.pretrained, **settings.stage.rates)
    fit(module, data, run, settings.stage)
    decoders = list(dict.fromkeys([settings.decoding.decoder, *NAMES]))

    def variants(model: HybridParaphraser) -> dict[str, HybridParaphraser]:
        return {NAMES[decoder]: model.with_decoder(decoder) for decoder in decoders}

    def details(model: HybridParaphraser, scored: Scored) -> Details:
        scores = {d: scored.scores[name] for d, name in NAMES.items() if scored.scores}
        other = paraphrase_command(run.path, scored.answers, "--decoding.decoder", decoders[1])
        return Details({"scores_by_decoder": scores} if scores else {}, commands=[other])

    return finish(module.paraphraser(), data, run, variants, details)
