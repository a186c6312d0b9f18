import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

import tprog

ROOT = Path(__file__).parent.parent


@pytest.mark.slow
def test_the_wheel_learns_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "installed")
    for cached in Path(tprog.__file__).parent.rglob("*.nb[ic]"):  # Numba uses one only for the same source
        copy = tmp_path / "installed" / cached.relative_to(Path(tprog.__file__).parents[1])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cached, copy)
    code = "import tprog; print(tprog.__file__); tprog.learn('sort', 'run', examples=50, steps=5, refine=False)"
    code += "; tprog.reproduce('table-1', 'table', dry_run=True)"
    code += "; tprog.sweep({'source': 'hist', 'method': 'search', 'examples': 5000}, 'table', workers=1)._repr_html_()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "installed"))
    assert (tmp_path / "run" / "report.html").exists()
    assert "Delft 2" in (tmp_path / "table" / "results.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = sum(project["optional-dependencies"].values(), project["dependencies"])
    declared = {re.split("[<>=]", requirement)[0] for requirement in requirements}
    modules = grimp.build_graph("tprog", include_external_packages=True, cache_dir=None).modules
    providers = packages_distributions()
    included = {*sys.stdlib_module_names, "compression", "tprog"}  # the second comes with Python 3.14
    for package in {module.partition(".")[0] for module in modules} - included:
        assert declared & {name.lower().replace("_", "-") for name in providers.get(package, [package])}, package


def test_every_public_name_loads():
    assert sorted(tprog.__all__) == sorted(tprog._HOMES)
    assert all(callable(getattr(tprog, name)) for name in tprog.__all__)
