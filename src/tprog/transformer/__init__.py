"""The plain transformer that compiled programs and the baseline share: its module, files and training."""
