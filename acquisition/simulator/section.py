"""The geometry of a tissue section: a ring of bowel wall with a tumour growing through it.

Everything is a function of position, so any part can be drawn alone and at any resolution.
"""

import numpy as np

from ...spectra.arrays import Array, Float32
from .chemistry import TISSUES

CONTENTS = (*TISSUES, "substrate", "foreign")
CODE = {name: code for code, name in enumerate(CONTENTS)}


class Texture:
    """Smooth random relief with a standard deviation of 1 and features about `size` across."""

    WAVES = 10

    def __init__(self, random: np.random.Generator, size: float) -> None:
        direction = np.pi * (np.arange(self.WAVES) + random.random(self.WAVES)) / self.WAVES
        waves = np.pi / size * random.uniform(0.5, 1.5, self.WAVES) * np.exp(1j * direction)
        self._waves = waves.astype(np.complex64)[:, None]
        self._phases = random.uniform(0, 2 * np.pi, (self.WAVES, 1)).astype(np.float32)

    def __call__(self, x: Float32, y: Float32) -> Float32:
        waves = np.sin(self._waves.real * x + self._waves.imag * y + self._phases)
        return np.asarray(waves.sum(axis=0) * (2 / self.WAVES) ** 0.5, np.float32)


class Cells:
    """Centres on a jittered honeycomb, `pitch` apart."""

    PERIOD = 32

    def __init__(self, random: np.random.Generator, pitch: float, jitter: float) -> None:
        self._pitch = pitch
        shape = (2, self.PERIOD, self.PERIOD)
        self._shifts = random.uniform(-jitter, jitter, shape).astype(np.float32)

    def __call__(self, x: Float32, y: Float32) -> tuple[Float32, Float32]:
        """The distances to the nearest centre and to the next, in pitches."""
        rise = 0.75**0.5
        down = y / (self._pitch * rise)
        across = x / self._pitch - down / 2
        row, col = np.rint(down), np.rint(across)
        row_index, col_index = row.astype(np.intp), col.astype(np.intp)
        nearest, following = np.full_like(x, 9), np.full_like(x, 9)
        for i in (-1, 0, 1):
            for j in (-1, 0, 1):
                cell = (row_index + i) % self.PERIOD, (col_index + j) % self.PERIOD
                dy = row + i - down
                dx = col + j - across + dy / 2
                squared = (dx + self._shifts[0][cell]) ** 2
                squared += (dy * rise + self._shifts[1][cell]) ** 2
                following = np.minimum(following, np.maximum(nearest, squared))
                nearest = np.minimum(nearest, squared)
        return np.sqrt(nearest), np.sqrt(following)


class Section:
    """One patient's section. `x` and `y` run from -1 to 1 across a slide of any shape."""

    def __init__(self, random: np.random.Generator, aspect: float) -> None:
        self._stretch = float(np.clip(aspect, 0.5, 2)) ** 0.5  # keeps glands round
        self._broad, self._medium, self._fine = (Texture(random, s) for s in (0.7, 0.2, 0.06))
        self._crypts = Cells(random, 0.088, 0.13)
        self._nests = Cells(random, 0.17, 0.3)
        self._folds = int(random.integers(5, 8))
        self._turn = float(random.uniform(0, 2 * np.pi))
        self._follicles = self._turn + np.array([1.5, 2.6, 3.7, 4.8]) + random.uniform(-0.3, 0.3, 4)

    def contents(self, x: Float32, y: Float32) -> Array:
        """An index into `CONTENTS` for each position."""
        u, v = x * self._stretch, y / self._stretch
        broad, medium, fine = self._broad(u, v), self._medium(u, v), self._fine(u, v)
        angle = np.arctan2(y, x)
        radius = np.hypot(x, y) * (1 + 0.022 * broad) + 0.005 * medium
        fold = np.cos(self._folds * angle + 0.5 * broad)
        mucosa, surface = 0.61 + 0.06 * fold, 0.31 + 0.085 * fold + 0.008 * medium
        crypt, _ = self._crypts(u + 0.005 * medium, v + 0.005 * self._medium(v, u))
        crypt += 7 * (np.abs(radius - (mucosa + surface) / 2) - 0.105).clip(0)
        nest, next_nest = self._nests(u + 0.016 * medium, v + 0.007 * fine)
        septum = np.abs(np.sin(11 * angle + 14 * radius + 0.5 * medium)) < 0.13

        def distance(direction: float, reach: float) -> Array:
            du = u - float(reach * np.cos(direction)) * self._stretch
            dv = v - float(reach * np.sin(direction)) / self._stretch
            return np.asarray(np.hypot(du, dv))

        mass = distance(self._turn, 0.55) + 0.03 * medium + 0.008 * fine
        follicle = np.min([distance(direction, 0.64) for direction in self._follicles], axis=0)
        in_mass = mass < 0.41
        layers = [  # the first that applies
            ("foreign", distance(self._turn + np.pi, 0.08) + 0.012 * fine < 0.05),
            ("substrate", (radius > 0.93) | ((radius < surface) & ~in_mass)),
            ("stroma", radius > 0.9),
            ("necrosis", nest + 0.04 * fine < 0.42 - 1.05 * mass),
            ("tumour", in_mass & ((next_nest - nest > 0.42 * mass) | (radius < surface))),
            ("lymphocytes", follicle + 0.005 * fine < 0.072),
            ("lymphocytes", (mass > 0.41) & (mass < 0.47) & (fine > 0.7)),
            ("stroma", mass < 0.45),
            ("muscle", (radius > 0.74) & (np.abs(radius - 0.835) > 0.006) & ~septum),
            ("muscle", np.abs(radius - mucosa - 0.012) < 0.011),
            ("epithelium", radius < surface + 0.026),
            ("mucin", crypt < 0.19),
            ("epithelium", crypt < 0.41),
        ]
        codes = [np.uint8(CODE[name]) for name, _ in layers]
        return np.select([where for _, where in layers], codes, np.uint8(CODE["stroma"]))
