"""Run folders and the files in them: atomic writes, version stamps and formats."""
