"""The end of a baseline's run: it is saved, loaded as its users will have it, and scored."""

from collections.abc import Callable

from paralab.baselines.settings import BaselineSettings
from paralab.data.dataset import Dataset
from paralab.decoding.paraphraser import Paraphraser
from paralab.evaluation.evaluate import evaluate, items
from paralab.evaluation.records import Record
from paralab.evaluation.report import score_table
from paralab.training.distributed import is_main_process
from paralab.training.model_folder import ModelFolder
from paralab.training.report import SHOWN, first_paraphrases, layout, paraphrase_command
from paralab.training.run import Run


def close(
    settings: BaselineSettings,
    dataset: Dataset,
    run: Run,
    write: Callable[[ModelFolder], object],
    load: Callable[[ModelFolder], Paraphraser],
) -> str | None:
    """The main process returns the closing report."""
    if not is_main_process():
        return None
    if run.must_save:
        with ModelFolder.create(run.model, run.method, dataset.label, {}) as folder:
            write(folder)
            folder.write_decoding(settings.decoding, settings.bundle)
    model, split = load(ModelFolder.open(run.model)), settings.report_split
    preset = settings.report_preset
    if any(len(cluster) > 1 for cluster in dataset.split(split)):
        clusters = items(dataset, split, settings.report_items)
        with run.clock.timing("evaluation"):
            answers, records, scores = evaluate(model, clusters, settings.report_protocol, preset)
        run.finish(records, {"scores": scores})
        title = f"Scores on {len(clusters):,} {split} items of {dataset.label}"
        sections = {title: score_table({run.method: scores})}
    else:
        answers = list(model.answers([c[0] for c in dataset.split(split)[:SHOWN]], preset=preset))
        run.finish(list(map(Record.of, answers)), {})
        sections = {"No scores": f"The {split} split of {dataset.label} has no references."}
    sections["The first paraphrases"] = first_paraphrases(answers)
    return layout(
        sections | {"Try next": paraphrase_command(run.path, answers, "--preset", preset)}
    )
