"""The end of a run: the scores of the hybrid and of its two parts."""

from typing import Any, get_args

from paralab.data.dataset import Dataset
from paralab.evaluation.evaluate import evaluate, items
from paralab.evaluation.records import Record
from paralab.evaluation.report import score_table
from paralab.set2seq.model import Set2SeqModel
from paralab.set2seq.settings import Decoder, Set2SeqSettings
from paralab.training.report import SHOWN, first_paraphrases, layout, paraphrase_command
from paralab.training.run import Run

NAMES = {"hybrid": "hybrid", "set2seq": "set2seq alone", "roundtrip": "round trip alone"}


def report(model: Set2SeqModel, settings: Set2SeqSettings, dataset: Dataset, run: Run) -> str:
    split, preset, chosen = settings.report_split, settings.report_preset, settings.decoding.decoder
    metrics: dict[str, Any] = {}
    if any(len(cluster) > 1 for cluster in dataset.split(split)):
        clusters = items(dataset, split, settings.report_items)
        with run.clock.timing("evaluation"):
            results = {
                decoder: evaluate(model.with_decoder(decoder), clusters, "set2seq", preset)
                for decoder in get_args(Decoder)
            }
        answers, records, metrics["scores"] = results[chosen]
        metrics["scores_by_decoder"] = {decoder: own.scores for decoder, own in results.items()}
        table = score_table({NAMES[decoder]: own.scores for decoder, own in results.items()})
        sections = {f"Scores on {len(clusters):,} {split} items of {dataset.label}": table}
    else:
        sources = [cluster[0] for cluster in dataset.split(split)[: 4 * SHOWN]]
        answers = list(model.answers(sources, preset=preset))
        records = list(map(Record.of, answers))
        sections = {"No scores": f"The {split} split of {dataset.label} has no references."}
    run.finish(records, metrics)

    other = "set2seq" if chosen == "hybrid" else "hybrid"
    sections["The first paraphrases"] = first_paraphrases(answers)
    sections["Try next"] = "\n".join(
        paraphrase_command(run.path, answers, *flags)
        for flags in [(), ("--decoding.decoder", other)]
    )
    return layout(sections)
