"""Every speed target in one table."""

from itertools import chain

from benchmarks import models, plates, selection, stream, viewing
from benchmarks.limits import print_figures


def main() -> None:
    print_figures(chain(*(part.figures() for part in (models, selection, stream, viewing, plates))))


if __name__ == "__main__":
    main()
