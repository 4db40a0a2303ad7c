"""The option that `classify` and `train` share."""

from typing import Annotated

from typer import Option

ClusterAddress = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Compute on this Dask scheduler, such as tcp://HOST:8786."),
]
