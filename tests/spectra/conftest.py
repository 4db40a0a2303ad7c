import pytest

from spectide.spectra.reading import read


@pytest.fixture
def read_as(tmp_path):
    """Saves bytes or text under a name, and reads the file."""

    def save_and_read(content, name="sample.0", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options)

    return save_and_read
