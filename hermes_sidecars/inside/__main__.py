"""Start Hermes. The launcher gives this file to Hermes's own Python."""

import importlib.util
import sys
from pathlib import Path

# Only our own package is lent to it. On its path, the libraries beside that would pass for Hermes's.
spec = importlib.util.spec_from_file_location("hermes_sidecars", Path(__file__).parents[1] / "__init__.py")
assert spec
sys.modules[spec.name] = importlib.util.module_from_spec(spec)

if __name__ == "__main__":
    importlib.import_module("hermes_sidecars.inside.start").main()
