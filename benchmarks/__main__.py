"""./run bench [NAME...]: runs each in a process of its own. With no name, `targets`."""

import os
import subprocess
import sys
from pathlib import Path

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "def main(" in path.read_text()
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark {unknown.pop()}. Choose from: {', '.join(NAMES)}.")

# These hold OpenBLAS to an older processor's kernels, for us and the peers alike.
environment = {
    k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
environment["ORT_DISABLE_TELEMETRY"] = "1"
failed = False
for name in sys.argv[1:] or ["targets"]:
    print(f"\n## {name}\n", flush=True)
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    failed |= subprocess.run(command, env=environment).returncode != 0
sys.exit(failed)
