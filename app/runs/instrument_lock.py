"""One Spectide per instrument on this computer, whatever its run folder or user."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from ...acquisition.action_log import logged
from ...acquisition.mapping.rig import MapRig
from ...acquisition.plates.rig import PlateRig
from ...acquisition.rig_file import Table
from ...spectra.errors import SpectideError
from ...stream.journal.format import LOCK, lock

THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")
LAST_RUN = "last-run.txt"


class Instruments:
    def __init__(self, rig: PlateRig | MapRig) -> None:
        mover = {"stage": rig.stage} if isinstance(rig, MapRig) else {"loader": rig.loader}
        addresses = {
            role: _address(table) for role, table in {"reader": rig.reader, **mover}.items()
        }
        self._folders = {role: _folder(at) for role, at in addresses.items() if at is not None}
        self._note = self._folders["reader"] / LAST_RUN
        self._output = str(rig.reader.get("output"))

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as stack:
            for role, folder in self._folders.items():
                folder.mkdir(exist_ok=True)
                _share(folder, 0o777)
                try:
                    stack.enter_context(closing(lock(folder)))
                except SpectideError:
                    raise SpectideError(
                        f"Another Spectide is driving this {role}, for the run "
                        f"{self._last_run() or 'of another rig'}. Stop it, or wait for its end."
                    ) from None
                _share(folder / LOCK, 0o666)
            yield

    def left_loaded(self, run_folder: Path) -> Path | None:
        """Another run that has left a plate in the gripper or the tray."""
        last = self._last_run()
        if last is None or last == run_folder.resolve():
            return None
        with suppress(SpectideError):
            state, _ = logged(last)
            return last if state and (state.at or state.reach) else None
        return None

    def take_over(self, run_folder: Path) -> None:
        self._note.write_text(f"{self._output}\n{run_folder.resolve()}", "utf-8")
        _share(self._note, 0o666)

    def _last_run(self) -> Path | None:
        with suppress(OSError, ValueError):
            output, folder = self._note.read_text("utf-8").split("\n")
            return Path(folder) if output == self._output else None
        return None


def _address(table: Table) -> str | None:
    """None for a loader that has no link."""
    if table.get("driver") == "opus":
        host = str(table.get("host", "localhost")).lower()
        if table.get("transport", "http") == "http" and table.get("port", 80) != 80:
            return f"{'localhost' if host in THIS_COMPUTER else host}:{table['port']}"
        return "opus" if host in THIS_COMPUTER else host  # one OPUS serves all three transports
    if table.get("driver") == "manual":
        return None
    return f"{table.get('driver')} {table.get('host')} {table.get('port')}".lower()


def _folder(address: str) -> Path:
    shared = os.environ.get("PROGRAMDATA") or tempfile.gettempdir()
    return Path(shared, f"spectide-instrument-{sha256(address.encode()).hexdigest()[:16]}")


def _share(path: Path, mode: int) -> None:
    with suppress(OSError):  # another user's, who has shared it already
        path.chmod(mode)
