"""Drivers connected to the simulators, or to a peer that gives literal replies."""

import sys
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import numpy as np

from spectide import Spectra
from spectide.acquisition.drivers import registry
from spectide.acquisition.simulator.faults import Faults
from spectide.acquisition.simulator.wire import on_socket, on_terminal
from spectide.acquisition.simulator.workcell import simulated_workcell
from spectide.spectra.wells import well_position

HAS_TERMINALS = sys.platform != "win32"
AXIS = np.linspace(600, 4000, 50)
PLATES = ["007", "P-2", "P-3"]


def signature(plate, well):
    row, col = well_position(well)
    return 1000 * PLATES.index(plate) + 30 * row + col + np.linspace(0, 0.5, len(AXIS))


def spectrum_of(measurement):
    if measurement.plate is None:
        return Spectra(np.zeros(len(AXIS)), AXIS)
    return Spectra(signature(measurement.plate, measurement.well), AXIS)


@contextmanager
def rig(folder, *script, faults=None, spectra=spectrum_of, **options):
    faults = faults or Faults(script)
    options = {"wells": 96, "timeout": 0.5 if script else 10, **options}
    with (
        simulated_workcell(folder, PLATES, spectra, faults=faults, **options) as cell,
        ExitStack() as stack,
    ):
        reader = stack.enter_context(closing(registry.make_reader(cell.tables["reader"])))
        yield SimpleNamespace(
            cell=cell,
            deck=cell.deck,
            reader=reader,
            tray=registry.make_tray(cell.tables["tray"], reader),
            arm=stack.enter_context(closing(registry.make_loader(cell.tables["loader"]))),
            scanner=stack.enter_context(
                closing(registry.make_barcode_reader(cell.tables["barcode"]))
            ),
        )


def literal(reply_to, end, heard, once=False):
    def converse(receive, send):
        pending = b""
        while more := receive():
            *lines, pending = (pending + more).split(end)
            for line in lines:
                heard.append(line)
                send(reply_to(line))
                if once:
                    return

    return converse


@contextmanager
def serial_port(converse):
    if HAS_TERMINALS:
        with on_terminal(converse) as path:
            yield path
    else:
        with on_socket(converse) as port:
            yield f"socket://127.0.0.1:{port}"
