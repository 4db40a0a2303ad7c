"""The rig file: which devices a run drives, and what it measures with them."""

from pathlib import Path

from ..spectra.errors import SpectideError
from .mapping.rig import MapRig, map_rig
from .plates.rig import PlateRig, plate_rig
from .rig_file import read_toml


def load_rig(path: Path) -> PlateRig | MapRig:
    """Checks the file alone, and connects to nothing."""
    try:
        table = read_toml(path)
        is_map = table.keys() & {"stage", "map"} and "plates" not in table
        return (map_rig if is_map else plate_rig)(path.resolve(), table)
    except SpectideError as error:
        raise SpectideError(f"{path}: {error}") from error.__cause__
