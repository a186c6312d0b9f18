"""The pipelines that turn examples into a run's folder: `learn`, `pick` and `baseline`."""
