"""Small runs, written straight into a journal."""

from dataclasses import dataclass

import numpy as np

from spectide import Prediction, Spectra
from spectide.spectra.block import Block, Picture, Place, WholeFile
from spectide.stream.journal.records import Digest, Result
from spectide.stream.journal.writer import Journal

BLUE, ORANGE, GREEN = (0, 114, 178), (230, 159, 0), (0, 158, 115)

# -1 is bare substrate. No flip or turn maps this shape onto itself.
L_SHAPE = np.array([[1, 0, 0, 0, -1], [1, 0, 0, 0, 0], [1, 1, 1, 2, 0]])


@dataclass
class StoredModel:
    digest: str = "a1"
    classes: tuple = ("stroma", "tumour", "gland")
    colours: tuple = ("#0072b2", "#e69f00", "#009e73")
    reasons: tuple = ("", "too little signal")
    content: bytes = b"the model's file"


MODEL = StoredModel()


def prediction(labels, confidence=0.9, model=MODEL):
    labels = np.asarray(labels, np.int16).ravel()
    confidence = np.broadcast_to(np.float32(confidence).ravel(), labels.shape)
    confidence = np.where(labels < 0, np.nan, confidence).astype(np.float32)
    others = (1 - confidence[:, None]) / (len(model.classes) - 1)
    chosen = labels[:, None] == np.arange(len(model.classes))
    status = np.where(labels < 0, 3, confidence < 0.75).astype(np.uint8)
    probability = np.where(chosen, confidence[:, None], others)
    reason = (labels < 0).astype(np.uint8)
    return Prediction(model.classes, model.reasons, labels, status, reason, confidence, probability)


def tile(labels, row=0, col=0, *, picture="slide", revision="1", confidence=0.9, model=MODEL):
    place = Place(picture, row, col, *np.shape(labels))
    source = f"{picture}_{row}_{col}"
    block = Block(source, revision, 1000.0, WholeFile(f"{source}.dmd"), place)
    answers = prediction(labels, confidence, model)
    # Equal dates and digests in two pictures would mean one tile, renamed.
    digest = "xxh3_128:0f" if picture == "slide" else f"xxh3_128:{picture.encode().hex()}"
    return block, Result.of(answers, model.digest, Digest(digest, 1020, 64))


def file(name, labels, meta=None, *, revision="1", model=MODEL, **details):
    spectra = Spectra(np.zeros((len(labels), 2)), [1, 2], meta, **details)
    result = Result.of(prediction(labels, model=model), model.digest, spectra=spectra)
    return Block(str(name), revision, 1000.0, WholeFile(str(name))), result


def serpentine_l():
    """Measured from the bottom row up, turning at each end."""
    places = [(row, col) for row in (2, 1, 0) for col in range(5)[:: -1 if row == 1 else 1]]
    rows, cols = np.transpose(places)
    return file("l.csv", L_SHAPE[rows, cols], {"row": rows, "col": cols}, grid=(3, 5), pixel_um=5.5)


def started(folder, *shape, model=MODEL, pixel_um=5.5):
    journal = Journal(folder)
    journal.use_model(model)
    if shape:
        journal.add_picture(Picture("slide", "slide", *shape, pixel_um))
    return journal


def written(folder, *answers, model=MODEL):
    with started(folder, model=model) as journal:
        journal.commit(answers)
    return folder
