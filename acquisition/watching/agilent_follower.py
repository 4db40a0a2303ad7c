"""Turning the files of one Agilent set into blocks, in whatever order and state they appear."""

from collections.abc import Iterator
from math import inf
from pathlib import Path

import msgspec

from ...spectra.block import (
    BandMajor,
    Block,
    Finding,
    Memo,
    Past,
    Remark,
    Stamp,
    Unusable,
    WholeFile,
)
from ...spectra.errors import SpectideError
from ...spectra.formats.agilent import FileSet, extent, position
from ...spectra.formats.agilent_groups import header_group, tile_group
from ...spectra.formats.agilent_header import Header, read_header
from ...spectra.formats.agilent_tile import PREAMBLE, check_side, is_signed, tile_shape, wrong_size
from ...spectra.spectra import WAVENUMBER
from .agilent_acquisition import Acquisition, Succession, identity_of
from .agilent_dates import doubt, left_out, left_over
from .sightings import Sighting, source_name

# Seconds for which a file must be unchanged before we...
BELIEVE_SIZE = 2.0  # take a new side from its size alone: a quarter of a tile is a square too
GIVE_UP = 10.0  # record it as unfinished, which finishing it still undoes
LOOK_AGAIN = 0.25  # Windows may fill a file without changing its date


class AgilentFollower:
    """`review` is next needed at `due`. With `now` infinite, no file will change any more."""

    def __init__(self, name: str, base: Path, past: Past) -> None:
        self.due = inf
        self._memo_key, self._base = f"agilent {name}", base
        self._arrived, self._memos = past.revisions, past.memos
        self._sources: set[str] = set()
        memo = past.memos.get(self._memo_key)
        self._map = msgspec.json.decode(memo, type=Acquisition) if memo else None
        self._files = FileSet()
        self._seen: dict[Path, Sighting] = {}
        self._pending: set[Path] = set()
        self._refused: set[Stamp] = set()
        self._awaited: Stamp | None = None
        self._strangers: set[Stamp] = set()  # tiles with the id of another acquisition
        self._header: tuple[Stamp, Header, bytes] | None = None

    def claims(self, path: Path) -> bool:
        """Whether a .dat file is this set's, as other formats use that suffix too."""
        return bool(self._files.header or self._files.is_mosaic) or is_signed(path)

    def notice(self, path: Path, sighting: Sighting) -> None:
        self._files.add(path)
        self._seen[path] = sighting
        self._pending.add(path)
        self.due = min(self.due, sighting.still_for())

    def forget(self, path: Path) -> None:
        self._files.remove(path)
        self._seen.pop(path, None)

    def retire(self) -> bool:
        """Once its files have all left a whole map, only its memo is kept, to save memory."""
        if self._seen or (self._map and any(self._map.gaps(self._arrived))):
            return False
        if current := self._map:
            taken = [each for source in self._sources for each in self._arrived.pop(source, [])]
            dates = [Stamp.at("", revision).modified_ns for revision in taken]
            current.header_came_last |= min(dates, default=inf) < current.header_ns
            self._memos[self._memo_key] = self._memo().value
        return True

    def review(self, now: float) -> Iterator[Finding]:
        self.due = inf
        tiles = self._files.tiles
        if not tiles or not self.claims(next(iter(tiles.values()))):
            return
        try:
            if self._files.header is None:
                raise self._files.no_header()
            if not self._waited(self._look_again(self._files.header, now), now):
                return
            header_stamp, header, axis = self._read_header(self._files.header)
        except (SpectideError, OSError) as error:
            yield from self._without_header(str(error), now)
            return
        if header.kind == "intensity" and not self._files.is_mosaic:
            yield from self._pass_over_background()
            return
        yield from self._follow(header_stamp, header)
        self._pending = {path for path in self._pending if tiles.get(position(path)) == path}
        # The largest first, as they settle the side by which the others are judged.
        for path in sorted(self._pending, key=lambda path: (-self._seen[path].stamp.size, path)):
            yield from self._review_tile(path, header, axis, now)

    def finish(self) -> Iterator[Finding]:
        yield from self.review(inf)
        yield from self._settle_strangers()
        if self.due < inf:
            yield from self.review(inf)
        if current := self._map:
            yield from current.gaps(self._arrived)
            unproven = [
                tile
                for tile in self._tiles()
                if current.left_behind.get(Path(tile.path).name) != tile.revision
                and current.owns(tile) is None
            ]
            if warning := doubt(current.key, unproven, current.header_ns):
                yield warning
        elif self._files.header and not self._files.tiles:
            yield Remark(str(self._files.no_tiles()), "error")

    def _tiles(self) -> list[Stamp]:
        return [self._seen[path].stamp for path in self._files.tiles.values()]

    def _settle_strangers(self) -> Iterator[Finding]:
        """Tiles that all agree, and have no rivals, mix nothing: only their header is in doubt."""
        tiles, current = self._tiles(), self._map
        strangers = [Path(tile.path) for tile in tiles if tile in self._strangers]
        if not (current and strangers):
            return
        groups = set(map(tile_group, strangers))
        if len(strangers) == len(tiles) and len(groups) == 1 and not current.side:
            current.group, self._pending, self.due = groups.pop(), set(strangers), 0.0
            text = f"{current.key}: the tiles have another id than the header. Check the pairing."
            yield Remark(text, "warning")
        else:
            yield Remark(
                f"{current.key}: {len(strangers)} of its tiles, such as {min(strangers).name}, "
                "have another acquisition's id, and are left out. Move them to their own header.",
                "error",
            )

    def _waited(self, sighting: Sighting, now: float, seconds: float = 0.0) -> bool:
        until = sighting.still_for(seconds)
        if now < until:
            self.due = min(self.due, until)
        return now >= until

    def _look_again(self, header: Path, now: float) -> Sighting:
        """The scanner may see a new acquisition's first tile before it gets to the new header."""
        stamp = Stamp.of(str(header))
        if stamp != self._seen[header].stamp:
            self._seen[header] = Sighting(stamp, now)
        return self._seen[header]

    def _read_header(self, path: Path) -> tuple[Stamp, Header, bytes]:
        stamp = self._seen[path].stamp
        if self._header is None or self._header[0] != stamp:
            header = read_header(path)
            self._header = stamp, header, header.axis.tobytes()
        return self._header

    def _without_header(self, reason: str, now: float) -> Iterator[Finding]:
        waiting = self._pending.intersection(self._files.tiles.values())
        if not waiting:
            return
        if self._files.header:
            self.due = now + LOOK_AGAIN
        oldest = min((self._seen[path] for path in waiting), key=lambda sighting: sighting.at)
        if now == inf:
            yield Remark(reason, "error")
        elif oldest.stamp != self._awaited and self._waited(oldest, now, GIVE_UP):
            self._awaited = oldest.stamp
            yield Remark(f"Still waiting: {reason}", "warning")

    def _pass_over_background(self) -> Iterator[Finding]:
        for path in self._pending.intersection(self._files.tiles.values()):
            stamp = self._seen[path].stamp
            name = source_name(path, self._base)
            block = Block(name, stamp.revision, stamp.written, WholeFile(stamp.path))
            yield Unusable(block, f"{path} is a background, not a sample.", is_fault=False)
        self._pending.clear()

    def _follow(self, stamp: Stamp, header: Header) -> Iterator[Finding]:
        """Begins a map for the first acquisition of this name, and for each that follows."""
        old, identity = self._map, identity_of(header)
        alike = old is not None and old.identity == identity
        if old and alike and (header.acquisition_id or old.header_ns == stamp.modified_ns):
            return
        paths = list(self._files.tiles.values())
        new = Acquisition(source_name(min(paths), self._base), identity, stamp.modified_ns)
        new.group = header_group(Path(stamp.path))
        tiles = self._tiles()
        if old:
            succession = Succession(old, stamp, tiles, self._arrived)
            if alike and not succession.has_begun():
                return
            new.number = old.number + bool(old.side)
            yield from self._hand_over(old, new, tiles, succession)
            yield from old.gaps(self._arrived)
        elif stale := [t for t in left_over(tiles, stamp.modified_ns) if not new.owns(t)]:
            new.left_behind = {Path(tile.path).name: tile.revision for tile in stale}
            yield left_out(new.key, stale)
        self._map, self._pending, self._refused, self._strangers = new, set(paths), set(), set()
        yield self._memo()

    def _hand_over(
        self, old: Acquisition, new: Acquisition, tiles: list[Stamp], succession: Succession
    ) -> Iterator[Finding]:
        for tile in tiles:
            path, owned = Path(tile.path), new.owns(tile)
            if not (succession.is_next(tile) if owned is None else owned):
                new.left_behind[path.name] = tile.revision
                if not succession.was_taken(tile) and path.name not in old.left_behind:
                    text = f"{path} is not of its new header, so it is left out of {new.key}."
                    yield Remark(text, "warning")
            elif own := succession.overwritten(tile):
                # Naming a revision that has a result makes that result the current one again.
                data, place = WholeFile(own.path), old.place(position(path))
                block = Block(old.source(path.name), own.revision, own.written, data, place)
                yield Unusable(block, f"{path} was overwritten before it could be read.")

    def _review_tile(
        self, path: Path, header: Header, axis: bytes, now: float
    ) -> Iterator[Finding]:
        assert self._map is not None
        current, sighting = self._map, self._seen[path]
        stamp = sighting.stamp
        if current.left_behind.get(path.name) == stamp.revision:
            self._pending.remove(path)
            return
        if not self._waited(sighting, now):
            return
        if current.owns(stamp) is False:
            self._pending.remove(path)
            if not self._strangers and now < inf:
                text = f"{path} has the id of another acquisition, and waits for its own header."
                yield Remark(text, "warning")
            self._strangers.add(stamp)
            return
        try:
            shape = tile_shape(path, header.points)
            if shape.side < current.side:
                raise wrong_size(path, stamp.size, header.points, current.side)
            if not shape.stated and shape.side != current.side:
                check_side(path, shape.side)
        except (SpectideError, OSError) as error:
            yield from self._review_unfinished(path, header, str(error), now)
            return
        believed = shape.stated or shape.side == current.side
        if believed or self._waited(sighting, now, BELIEVE_SIZE):
            self._pending.remove(path)
            yield from self._make_room(header, path, shape.side)
            source, plane = current.source(path.name), 4 * shape.side**2
            data = BandMajor(
                stamp.path, PREAMBLE, plane, True, axis, header.kind, WAVENUMBER, header.percent
            )
            self._sources.add(source)
            self._arrived.setdefault(source, []).append(stamp.revision)
            place = current.place(position(path))
            yield Block(source, stamp.revision, stamp.written, data, place, (stamp,))

    def _review_unfinished(
        self, path: Path, header: Header, reason: str, now: float
    ) -> Iterator[Finding]:
        assert self._map is not None
        stamp = self._seen[path].stamp
        self.due = min(self.due, now + LOOK_AGAIN)
        if stamp not in self._refused and self._waited(self._seen[path], now, GIVE_UP):
            self._refused.add(stamp)
            yield from self._make_room(header, path, self._map.side)
            source, place = self._map.source(path.name), self._map.place(position(path))
            self._arrived.setdefault(source, [])
            revision = f"{stamp.revision} unfinished"
            block = Block(source, revision, stamp.written, WholeFile(stamp.path), place)
            yield Unusable(block, reason)

    def _make_room(self, header: Header, tile: Path, side: int) -> Iterator[Finding]:
        assert self._map is not None
        current = self._map
        corners = [position(tile), (current.down - 1, current.across - 1)]
        down, across = extent(header, corners) if self._files.is_mosaic else (1, 1)
        if side and (side, down, across) != (current.side, current.down, current.across):
            if 0 < current.side < side:  # what was taken for whole tiles was not
                self._pending.update(set(self._files.tiles.values()) - {tile})
                self.due = 0.0
            current.side, current.down, current.across = side, down, across
            yield current.picture(header)
            yield self._memo()

    def _memo(self) -> Memo:
        return Memo(self._memo_key, msgspec.json.encode(self._map).decode())
