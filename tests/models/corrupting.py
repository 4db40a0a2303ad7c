"""Damages a model file in seeded ways, and uses each result. It runs as a child process."""

import base64
import faulthandler
import json
import random
import resource
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import spectide
from spectide.app.describing import describe_model
from spectide.models.patients.stage import STAGE_KEY
from spectide.models.runtime.guard import OPERATORS
from spectide.models.runtime.onnx_messages import ModelProto, dtype_of
from tests.stored.samples import spectra_for

WHOLE = (0, 1, -1, 2, 3, -7, 255, 1000, 10**5, 2**31 - 1, -(2**31), 2**32, 2**40, 2**63 - 1)
REAL = (0.0, -1.0, 1e-30, 1e30, float("nan"), float("inf"))
SECONDS = 120  # for one file, on a loaded machine and with a kernel to compile


def damage_tensor(tensor, chance):
    values = np.frombuffer(tensor.raw_data, dtype_of(tensor.data_type)).copy()
    match chance.randrange(5):
        case 0 if tensor.dims:
            tensor.dims[chance.randrange(len(tensor.dims))] = chance.choice(WHOLE)
        case 1:
            tensor.data_type = chance.randrange(14)
        case 2:  # well-formed, in another shape
            values = values[: chance.choice([0, 1, len(values) // 2, len(values)])]
            tensor.dims[:] = chance.choice([[len(values)], [1, len(values)], [len(values), 1]])
        case _ if len(values):
            number = chance.choice(REAL if values.dtype.kind == "f" else WHOLE)
            values[chance.randrange(len(values))] = np.array(number).astype(values.dtype)
    tensor.raw_data = values.tobytes()


def damage_attribute(attribute, chance):
    if attribute.HasField("t"):
        damage_tensor(attribute.t, chance)
    elif listed := attribute.ints or attribute.floats or attribute.strings:
        at = chance.randrange(len(listed))
        if chance.random() < 0.2:
            del listed[at:]
        else:
            listed[at] = chance.choice(WHOLE if attribute.ints and at % 2 else listed)
    else:
        attribute.i, attribute.f = chance.choice(WHOLE), chance.choice(REAL)


def damage_json(value, chance):
    while True:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if not (value[key] and isinstance(value[key], dict | list)) or chance.random() < 0.3:
            break
        value = value[key]
    if chance.random() < 0.3:
        del value[key]
    elif isinstance(value[key], list | str):
        value[key] = chance.choice([value[key][:0], value[key][:-4], value[key] * 2])
    else:
        value[key] = chance.choice(WHOLE)


def damage_graph(graph, chance):
    node, other = chance.choices(graph.node, k=2)
    special = [node for node in graph.node if node.domain] or [n for n in graph.node if n.attribute]
    match chance.randrange(8):
        case 0:
            node.op_type = chance.choice(sorted(OPERATORS[""]))
        case 1:
            node.input[chance.randrange(len(node.input))] = chance.choice([*other.input, ""])
        case 2:
            chance.choice(graph.output).type.tensor_type.shape.dim[-1].dim_value = 2**31
        case 3 | 4:
            damage_tensor(chance.choice([t for t in graph.initializer if t.raw_data]), chance)
        case _:
            node = chance.choice(special)
            constants = [tensor for tensor in graph.initializer if tensor.name in node.input]
            part = chance.choice([*node.attribute, *constants])
            (damage_tensor if hasattr(part, "dims") else damage_attribute)(part, chance)


def damaged(content, chance):
    proto, draw = ModelProto.FromString(content), chance.random()
    if draw < 0.1:
        flipped = bytearray(content)
        for _ in range(chance.randint(1, 4)):
            flipped[chance.randrange(proto.graph.ByteSize())] = chance.randrange(256)
        return bytes(flipped)
    if draw < 0.35:
        entry = chance.choice(proto.metadata_props)
        described = json.loads(entry.value)
        if entry.key == STAGE_KEY and chance.random() < 0.5:
            inner = damaged(base64.b64decode(described["model"]), chance)
            described["model"] = base64.b64encode(inner).decode()
        else:
            damage_json(described, chance)
        entry.value = json.dumps(described)
    else:
        damage_graph(proto.graph, chance)
    return proto.SerializeToString()


def outcome(content, spectra):
    try:
        model = spectide.load_model(content, threads=1)
        found = model.predict(spectra)
        assert len(found.label) == len(found.status) == len(found.reason) == len(spectra)
        assert found.probability.shape == (len(spectra), len(model.classes))
        model.transform(spectra), model.call(spectra), list(describe_model(model))
    except spectide.SpectideError:
        return "refused"
    return "works"


def peak_bytes():
    if sys.platform == "linux":  # where getrusage also counts what the parent held
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(seeds, *paths):

    counts = {}
    for path in map(Path, paths):
        content, spectra, found = path.read_bytes(), spectra_for(path), Counter()
        for seed in range(int(seeds)):
            print(path.name, seed, file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(SECONDS, exit=True)
            given = damaged(content, random.Random(seed))
            found[outcome(given, spectra)] += 1
        counts[path.stem] = found
    print(json.dumps({"counts": counts, "peak": peak_bytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
