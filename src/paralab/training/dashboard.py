"""A W&B workspace for paralab's runs."""

from typing import Any

from paralab.errors import ParalabError
from paralab.training.tracking import PROJECT, STEP, wandb_mode, wandb_settings

# A panel for each key. Its kind follows from the key's first part.
SECTIONS = {
    "Scores": ["scores/ibleu", "scores/bleu", "scores/self_bleu", "scores/copies"],
    "Outputs": ["tables/samples", "tables/rules"],
    "Training": ["train/loss", "valid/loss", "train/learning_rate"],
    "Rule learner": [
        "train/reward",
        "valid/reward",
        "train/entropy",
        "train/cache_hit_rate",
        "train/rewarded_rules",
        "valid/rewarded_rules",
    ],
    "Rulebook": ["rules/count", "rules/inputs_matched", "rules/outputs_following"],
    "Speed": ["speed/examples_per_second", "speed/tokens_per_second", "seconds/total"],
}


def dashboard(entity: str, project: str) -> Any:
    from wandb_workspaces import workspaces
    from wandb_workspaces.reports import v2 as panels

    def panel(key: str) -> Any:
        kind = key.split("/")[0]
        if kind == "tables":
            return panels.WeavePanelSummaryTable(table_name=key)
        if kind in ("train", "valid", "speed"):
            return panels.LinePlot(title=key, x=STEP, y=[key])
        return panels.BarPlot(title=key, metrics=[key])

    sections = [
        workspaces.Section(name=name, panels=list(map(panel, keys)), is_open=True)
        for name, keys in SECTIONS.items()
    ]
    return workspaces.Workspace(entity=entity, project=project, name="paralab", sections=sections)


def save_dashboard(entity: str | None, project: str | None) -> str:
    """Add it to a project as a new saved view, and return its address."""
    if (mode := wandb_mode()) != "online":
        raise ParalabError(
            f"W&B is {mode}. Run `wandb login` and `wandb online`, and unset WANDB_MODE."
        )
    import wandb

    chosen = wandb_settings()
    entity, project = entity or chosen.entity, project or chosen.project or PROJECT
    try:
        return dashboard(entity or str(wandb.Api().default_entity), project).save().url
    except Exception as error:  # its client and the network share no narrower class
        raise ParalabError(
            f"W&B did not save the dashboard ({error}). The project {project} must exist, as it "
            "does after one online run."
        ) from error
