"""A well's identity in a run, which stays the same however often it is measured."""


def source_of(plate: str, well: str) -> str:
    return f"{plate}/{well}" if plate else well
