"""The keys by which a run and its workers on other hosts know each other, and their addresses."""

import re
import struct
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from zmq.utils import z85

from ...spectra.errors import SpectideError
from ..sockets import ServerKeys, Ticket, new_keys, write_secret

COORDINATOR_FILE, WORKER_FILE = "coordinator.key", "worker.key"
Key = Annotated[str, Meta(min_length=40, max_length=40)]
_ADDRESS = re.compile(r"(?:tcp://)?(?:(\w[\w.-]*|\[[0-9a-fA-F:]+\]):)?([0-9]{1,5})", re.ASCII)


class _KeyFile(Struct):
    public_key: Key
    secret_key: Key
    peer_key: Key  # the other side's public one

    def __post_init__(self) -> None:
        for key in msgspec.structs.astuple(self):
            z85.decode(key)


def default_folder() -> Path:
    return Path.home() / ".spectide" / "keys"


def make_keys(folder: Path) -> tuple[Path, Path]:
    """The coordinator's file and the workers'."""
    paths = folder / COORDINATOR_FILE, folder / WORKER_FILE
    for path in paths:
        if path.exists():
            raise SpectideError(
                f"{path} exists. Delete both key files to make new ones, which shuts out every "
                "worker that has the old."
            )
    coordinator, worker = new_keys(), new_keys()
    write_secret(paths[0], _KeyFile(*coordinator, worker[0]))
    write_secret(paths[1], _KeyFile(*worker, coordinator[0]))
    return paths


def coordinator_keys(folder: Path | None) -> ServerKeys:
    keys = _read(folder, COORDINATOR_FILE, "Make it with `spectide keys`")
    return ServerKeys(keys.public_key, keys.secret_key, (keys.peer_key,))


def worker_ticket(address: str, folder: Path | None) -> Ticket:
    target = endpoint(address)
    keys = _read(folder, WORKER_FILE, "Copy it from the machine on which `spectide keys` was run")
    return Ticket(target, keys.peer_key, keys.public_key, keys.secret_key)


def endpoint(address: str) -> str:
    """A port alone is on loopback."""
    found = _ADDRESS.fullmatch(address.strip())
    if not found or int(found[2]) > 65535:
        raise SpectideError(f"{address!r} is not an address. Write HOST:PORT, or a port alone.")
    host = "127.0.0.1" if found[1] in (None, "localhost") else found[1]
    return f"tcp://{host}:{int(found[2])}"


def _read(folder: Path | None, name: str, remedy: str) -> _KeyFile:
    path = (folder or default_folder()).expanduser() / name
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=_KeyFile)
    except OSError as error:
        cause = error.strerror
    except (msgspec.DecodeError, ValueError, KeyError, struct.error):
        cause = "it is no key file"
    raise SpectideError(f"Cannot use {path}: {cause}. {remedy}, or give its folder to --keys.")
