"""The check of a worker's answer, for a model that calls patients."""

import msgspec
import numpy as np
import pytest

import spectide
from spectide.acquisition.simulator.opus_file import opus_file
from spectide.acquisition.simulator.spotted import BloodPlates
from spectide.app.simulations.plates import phantom_model
from spectide.spectra.block import file_block
from spectide.stream.messages import Work
from spectide.stream.workers.classifying import BlockClassifier
from spectide.stream.workers.vetting import vet


def test_a_patients_well_is_accepted_without_a_label_and_refused_with_one(tmp_path):
    plates = BloodPlates(0, 1, 24)
    model, path = phantom_model(plates), tmp_path / "well.0"
    well = next(entry for entry in plates.truth.entries if entry.role == "sample")
    spectrum = plates.spectrum(well.plate, well.well)
    path.write_bytes(opus_file(spectrum.axis, spectrum.values[0], "sample", well=well.well))
    block = file_block(path, "well")
    result = BlockClassifier(model).answer(Work(0, block)).result
    assert (result.status_counts[0], sum(result.class_counts)) == (1, 0)
    vet(block, result, model)

    labelled = msgspec.structs.replace(
        result,
        class_index=np.int16(0).tobytes(),
        confidence=np.float32(0.9).tobytes(),
        class_counts=(1, *result.class_counts[1:]),
    )
    with pytest.raises(spectide.SpectideError, match="does not fit"):
        vet(block, labelled, model)
