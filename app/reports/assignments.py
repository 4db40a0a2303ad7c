"""Tentative assignments of mid-infrared bands in tissue and blood."""

from dataclasses import dataclass

SOURCES = (
    "L. F. S. Siqueira, Multivariate Classification and Fourier-Transform Mid-Infrared "
    "Spectroscopy (FT-MIR) in Cancer Prostate Tissue, thesis, UFRN, 2017.",
    "An infrared spectroscopic blood test for non-small cell lung carcinoma and subtyping into "
    "pulmonary squamous cell carcinoma or adenocarcinoma.",
    "Extracting knowledge from chemical imaging data using computational algorithms for digital "
    "cancer diagnosis.",
)
THESIS, BLOOD, IMAGING = 1, 2, 3
REACH = 15.0  # cm⁻¹ on either side of a band that its source gives as one wavenumber


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    name: str
    source: int  # counted from 1 in SOURCES


def _near(centre: float, name: str, source: int = THESIS, reach: float = REACH) -> Band:
    return Band(centre - reach, centre + reach, name, source)


BANDS = (
    _near(970, "protein phosphorylation"),
    _near(1030, "glycogen, C–O–H bend"),
    _near(1080, "DNA and RNA, symmetric phosphate stretch"),
    Band(1120, 1180, "ribose and DNA, C–O stretch", THESIS),
    _near(1155, "carbohydrate C–O; C–OH of serine, threonine and tyrosine"),
    _near(1225, "DNA, asymmetric phosphate stretch"),
    _near(1260, "amide III"),
    _near(1400, "methyl groups of lipids and proteins"),
    _near(1462, "paraffin, if the tissue was embedded", IMAGING),
    Band(1483, 1591, "protein, amide II", THESIS),
    _near(1650, "protein, amide I", reach=45),
    _near(1750, "lipids"),
    Band(2000, 2150, "thiocyanate, if added as a standard", BLOOD),
    Band(2800, 3000, "C–H stretch, also of paraffin", IMAGING),
    Band(2850, 2920, "lipids", THESIS),
)
REGIONS = (
    Band(900, 1185, "carbohydrate region", THESIS),
    Band(1185, 1300, "nucleic acid phosphate region", THESIS),
)


def assigned(low: float, high: float) -> list[Band]:
    """The bands that a range touches, or else the broad region that it lies in."""
    bands, regions = (
        [band for band in table if band.low <= high and low <= band.high]
        for table in (BANDS, REGIONS)
    )
    return bands or regions
