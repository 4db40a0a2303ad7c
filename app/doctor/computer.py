"""The installation, and the computer that it is on."""

import platform
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import psutil
from packaging.requirements import Requirement

from ...stream.workers.processes import default_workers
from .findings import Finding

REINSTALL = "Install again in a new environment: pip install -c deploy/constraints.txt ."
COMPILED = ("numpy", "scipy.linalg", "pandas", "sklearn", "numba", "onnx", "onnxruntime", "zmq")
OLDEST_SQLITE = (3, 38)  # the first that always has the JSON functions
LEAST_DISK, MEMORY_PER_WORKER = 2e9, 4e8  # bytes
NETWORK_DISKS = ("nfs", "cifs", "smb", "afp", "fuse.sshfs", "9p")


def check_install() -> Iterator[Finding]:
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield Finding("Spectide", f"{metadata.version('spectide')}, {system}")
    requirements = [Requirement(line) for line in metadata.requires("spectide") or ()]
    needed = [each for each in requirements if not each.marker or each.marker.evaluate()]
    faults = [Finding("Libraries", fault, REINSTALL) for fault in filter(None, map(_lack, needed))]
    yield from faults or [Finding("Libraries", f"all {len(needed)} are at versions that suit")]
    yield _check_loading()
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        text = f"version {sqlite3.sqlite_version} is older than 3.38"
        yield Finding("SQLite", text, "Use a Python that brings a later one, such as python.org's.")
    free, workers = psutil.virtual_memory().available, default_workers()
    short = free < (workers + 1) * MEMORY_PER_WORKER
    yield Finding(
        "Memory",
        f"{free / 1e9:.1f} GB free, for {workers} worker{'s' * (workers > 1)}",
        "Close other programs, or give fewer --workers." if short else "",
    )


def check_disk(folder: Path) -> Iterator[Finding]:
    """For the results. `folder` need not exist yet."""
    folder = folder.resolve()
    try:
        nearest = next((path for path in (folder, *folder.parents) if path.exists()), folder)
        with tempfile.TemporaryFile(dir=nearest):
            free = shutil.disk_usage(nearest).free
    except OSError as error:
        text = f"{folder} cannot be written to: {error.strerror}"
        yield Finding("Disk", text, "Give another folder to -o, or the right to write there.")
        return
    remedy = "Free 2 GB or more, or give -o a folder on another disk." if free < LEAST_DISK else ""
    yield Finding("Disk", f"{free / 1e9:,.1f} GB free at {nearest}", remedy)
    if _is_on_a_share(nearest):
        text = f"{nearest} is on a network share, where SQLite cannot keep a journal safe"
        yield Finding(
            "Disk", text, "Give -o a folder on a local disk, and copy the run afterwards."
        )


def _lack(wanted: Requirement) -> str | None:
    try:
        found = metadata.version(wanted.name)
    except metadata.PackageNotFoundError:
        return f"{wanted.name} is not installed"
    suits = wanted.specifier.contains(found, prereleases=True)
    return None if suits else f"{wanted.name} is {found}, and Spectide needs {wanted.specifier}"


def _check_loading() -> Finding:
    """In a process of its own, as a worker is, since a library for another processor crashes."""
    script = f"import spectide, {', '.join(COMPILED)}; assert zmq.has('curve'), 'no CURVE in pyzmq'"
    command = [sys.executable, "-P", "-X", "utf8", "-c", script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode == 0:
        return Finding("Workers", "a new process loads the compiled libraries")
    cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    windows = "Install Microsoft's Visual C++ Redistributable. " * (platform.system() == "Windows")
    return Finding("Workers", f"a library does not load: {cause}", windows + REINSTALL)


def _is_on_a_share(path: Path) -> bool:
    mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    mount = max(mounts, key=lambda each: len(each.mountpoint), default=None)
    return path.drive.startswith("\\\\") or bool(
        mount and (mount.fstype.startswith(NETWORK_DISKS) or "remote" in mount.opts.split(","))
    )
