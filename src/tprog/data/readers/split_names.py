"""Which split a name stands for: that of a part of a data set, or of a file in a folder."""

import re
from pathlib import Path

from tprog.data.readers.packing import INCIDENTAL

_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development", "eval", "testa"), "validation"),
    **dict.fromkeys(("test", "testing", "testb"), "test"),  # CoNLL's shared tasks have testa and testb
}


def role_of(name: object) -> str | None:
    return _ROLES.get(str(name).lower())


def files_by_role(folder: Path) -> dict[str, Path]:
    """The folder's files, if one is named for training and each other for a different split. Otherwise none."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.is_file() and not INCIDENTAL.fullmatch(path.name):
            roles = [role for word in re.findall("[a-z]+", path.name.lower()) if (role := role_of(word))]
            if len(set(roles)) != 1 or roles[0] in files:
                return {}
            files[roles[0]] = path
    return {"train": files["train"]} | files if "train" in files and len(files) > 1 else {}
