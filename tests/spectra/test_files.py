from pathlib import Path

import pytest

from spectide import SpectideError
from spectide.spectra import files


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (3, b"old")])
def test_a_file_that_windows_holds_is_waited_for(refusals, content, monkeypatch, tmp_path):
    (path := tmp_path / "held").write_bytes(b"old")
    left, replace = list(range(refusals)), Path.replace

    def held(draft, target):
        if left:
            raise PermissionError(left.pop(), "Access is denied")
        replace(draft, target)

    monkeypatch.setattr(files, "WAITS", (0, 0))
    monkeypatch.setattr(Path, "replace", held)
    if content == b"old":
        with pytest.raises(SpectideError, match="Access is denied"):
            files.write_whole(path, b"new")
    else:
        files.write_whole(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [content]
