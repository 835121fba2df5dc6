"""avtempo runs a copy of this folder, with the Python of the model's environment."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parent.parent)

    from avtempo_plugin.worker import main

    main(*sys.argv[1:])
