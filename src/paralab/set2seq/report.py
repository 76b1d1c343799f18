"""The end of a run: the scores of the hybrid and of its two parts."""

from paralab.data.dataset import Dataset
from paralab.set2seq.model import Set2SeqModel
from paralab.set2seq.settings import Decoder
from paralab.training.report import first_paraphrases, layout, paraphrase_command
from paralab.training.run import Run
from paralab.training.scoring import score

NAMES: dict[Decoder, str] = {
    "hybrid": "hybrid",
    "set2seq": "set2seq alone",
    "roundtrip": "round trip alone",
}


def report(model: Set2SeqModel, dataset: Dataset, run: Run) -> str:
    decoders = list(dict.fromkeys([model.decoding.decoder, *NAMES]))
    scored = score({NAMES[d]: model.with_decoder(d) for d in decoders}, "set2seq", dataset, run)
    metrics = scored.metrics
    if metrics:
        metrics["scores_by_decoder"] = {d: scored.scores[name] for d, name in NAMES.items()}
    run.finish(scored.records, metrics)

    sections = {
        "The first paraphrases": first_paraphrases(scored.answers),
        "Try next": "\n".join(
            paraphrase_command(run.path, scored.answers, *flags)
            for flags in [(), ("--decoding.decoder", decoders[1])]
        ),
    }
    return layout(scored.section | sections)
