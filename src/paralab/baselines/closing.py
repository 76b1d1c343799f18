"""The end of a baseline's run: it is saved, loaded as its users will have it, and scored."""

from collections.abc import Callable

from paralab.baselines.settings import BaselineSettings
from paralab.data.dataset import Dataset
from paralab.inference.paraphraser import Paraphraser
from paralab.model_folder import ModelFolder
from paralab.training.distributed import is_main_process
from paralab.training.report import first_paraphrases, layout, paraphrase_command, score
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
    model = load(ModelFolder.open(run.model))
    scored = score({run.method: model}, settings.report_protocol, dataset, run)
    run.finish(scored.records, scored.metrics)
    sections = {
        "The first paraphrases": first_paraphrases(scored.answers),
        "Try next": paraphrase_command(
            run.path, scored.answers, "--preset", run.settings.report_preset
        ),
    }
    return layout(scored.section | sections)
