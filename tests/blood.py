"""The phantom's model, trained once for all tests."""

from functools import cache

from spectide.testing import BloodPlates, phantom_model


@cache
def blood_model():
    return phantom_model(BloodPlates())
