"""The recipes that real data gets by default. experiments/ holds the variations."""

from pathlib import Path

FOLDER = Path(__file__).parent


def default_recipe(method: str, dataset: str) -> Path | None:
    """METHOD-DATASET.yaml, or else METHOD.yaml."""
    shipped = {path.stem: path for path in FOLDER.glob("*.yaml")}
    return shipped.get(f"{method}-{dataset}") or shipped.get(method)
