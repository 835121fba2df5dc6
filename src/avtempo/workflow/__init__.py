"""What the Snakefile needs to plan a run."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_IN_WHEEL = _PACKAGE / "workflow" / "files"

HOME = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent.parent
"""The folder with the Snakefile: inside the package once installed, or else the checkout."""
SNAKEFILE = HOME / "Snakefile"
DEMO_CONFIG = HOME / "config" / "config.yaml"
CHECKING_VARIABLE = "AVTEMPO_CHECKING"
"""Set by `avtempo check`, which runs only the rules that call no model."""
CONFIG_VARIABLE = "AVTEMPO_CONFIG"
"""How `avtempo run` names its config. With --configfile, Snakemake would read it first, with vaguer errors."""
