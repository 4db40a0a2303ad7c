"""The end of the graph: from probabilities and findings to a label and a status."""

import numpy as np

from ...spectra.status import Status
from ..runtime.protos import EMPTY
from .builder import Output, Tensor

# An empty pixel fails other tests too, but that it is empty is what the user needs to know.
PRECEDENCE = (Status.UNCERTAIN, Status.NOVEL, Status.FAILED, Status.EMPTY)


def verdict(
    probability: Tensor, classes: int, threshold: float
) -> tuple[dict[str, Output], list[str]]:
    """The outputs, and the text for each value of `reason`."""
    graph = probability.with_rows(classes).graph
    unusable = probability.reduce("Sum").not_finite()
    graph.flag(unusable, Status.FAILED, "the classifier's answer is not finite")
    confidence = probability.reduce("Max")
    graph.flag(confidence < threshold, Status.UNCERTAIN, f"probability below {threshold:g}")

    # The highest code wins, so among findings of one status the first flagged comes last.
    findings = [f for status in PRECEDENCE for f in reversed(graph.findings) if f.status == status]
    if findings[-1].status == Status.EMPTY:
        graph.node_of(findings[-1].condition).name = EMPTY
    statuses = np.array([Status.OK, *(found.status for found in findings)], np.uint8)
    codes = [found.condition.cast(np.float32) * code for code, found in enumerate(findings, 1)]
    reason = graph.op("Max", *codes)

    def up_to(worst: Status) -> Tensor:
        return (reason < int((statuses <= worst).sum())).cast(np.float32)

    labelled, measured = up_to(Status.UNCERTAIN), up_to(Status.NOVEL)
    # Adding up the steps from one status to the next is quicker than Gather.
    changes = np.flatnonzero(steps := np.diff(statuses.astype(float)))
    status = steps[None, changes] @ reason.op("Greater", changes[:, None] + 0.5).cast(np.float32)
    best = probability.op("ArgMax", axis=0).cast(np.float32)
    outputs = {
        # 0 / 0 is NaN, and much quicker than Where.
        "probability": Output(probability * (measured / measured), np.float32, classes),
        "label": Output(((best + 1) * labelled - 1).cast(np.int16), np.int16),
        "confidence": Output(confidence * (labelled / labelled), np.float32),
        "status": Output(status.cast(np.uint8), np.uint8),
        "reason": Output(reason.cast(np.uint8), np.uint8),
    }
    return outputs, ["", *(found.reason for found in findings)]
