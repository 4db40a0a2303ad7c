"""From a table of settings to a driver: ours, or a lab's own through an entry point."""

from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

import msgspec

from ...spectra.errors import SpectideError
from .htsxt import HtsXt
from .keyence import Keyence
from .manual import ManualBarcodeReader, ManualLoader
from .opus import Opus
from .pf400 import PF400
from .platecrane import PlateCrane
from .protocols import BarcodeReader, Loader, Reader, Stage, Tray
from .tango import Tango

Table = Mapping[str, Any]
BUILT_IN: dict[str, dict[str, Any]] = {
    "reader": {"opus": Opus},
    "tray": {"hts-xt": HtsXt},
    "stage": {"tango": Tango},
    "loader": {"platecrane": PlateCrane, "pf400": PF400, "manual": ManualLoader},
    "barcode": {"keyence": Keyence, "manual": ManualBarcodeReader},
}


def make_reader(table: Table) -> Reader:
    reader: Reader = _make("reader", Reader, table)
    return reader


def make_tray(table: Table, reader: Reader) -> Tray:
    tray: Tray = _make("tray", Tray, table, reader)
    return tray


def make_stage(table: Table) -> Stage:
    stage: Stage = _make("stage", Stage, table)
    return stage


def make_loader(table: Table) -> Loader:
    loader: Loader = _make("loader", Loader, table)
    return loader


def make_barcode_reader(table: Table) -> BarcodeReader:
    reader: BarcodeReader = _make("barcode", BarcodeReader, table)
    return reader


def _make(role: str, protocol: Any, table: Table, *parts: object) -> Any:
    """Checks the settings and connects to nothing."""
    given = dict(table)
    name = given.pop("driver", None)
    driver = _driver_class(role, name)
    if not (isinstance(driver, type) and issubclass(driver, protocol)) or not hasattr(
        driver, "settings_type"
    ):
        raise SpectideError(
            f"[{role}]: driver {name!r} must be a class with a settings_type and the methods of "
            f"{protocol.__name__}."
        )
    try:
        settings = msgspec.convert(given, driver.settings_type)
    except msgspec.ValidationError as error:
        known = ", ".join(driver.settings_type.__struct_fields__)
        raise SpectideError(f"[{role}]: {error}. The settings of {name} are {known}.") from None
    return driver(settings, *parts)


def _driver_class(role: str, name: object) -> Any:
    if isinstance(name, str) and name in BUILT_IN[role]:
        return BUILT_IN[role][name]
    installed = entry_points(group=f"spectide.{role}")
    if not isinstance(name, str) or name not in installed.names:
        known = ", ".join([*BUILT_IN[role], *sorted(installed.names)])
        problem = "is not set" if name is None else f"{name!r} is not known"
        raise SpectideError(f"[{role}]: driver {problem}. Choose from {known}.")
    try:
        return installed[name].load()
    except (ImportError, AttributeError) as error:
        raise SpectideError(
            f"[{role}]: driver {name!r} cannot be loaded ({error}). Install its package again."
        ) from error
