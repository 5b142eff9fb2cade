"""A gazetteer of countries, their regions and towns. The towns are from GeoNames (CC BY 4.0)."""

import gzip
import re
import zlib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from app.text.terms import fold

_QUALIFIER = re.compile(
    r"^(?:the|central|downtown|rural|greater|inner|outer|near|(?:north|south)?(?:east|west)?"
    r"(?:ern)?) | (?:area|city|suburbs|region)$"
)
# Names in everyday use that the data lacks. A region is given with its country.
_OTHER_NAMES = {
    "US": "usa|us|america|states",
    "GB": "uk|britain|great britain",
    "NL": "holland|netherlands",
    "AE": "uae",
    "KR": "korea",
    "CZ": "czech republic",
    "NZ": "nz",
    "GB/ENG": "england",
    "GB/SCT": "scotland",
    "GB/WLS": "wales",
    "GB/NIR": "northern ireland",
    "CA/01": "alberta",
    "CA/02": "british columbia",
    "CA/07": "nova scotia",
    "CA/08": "ontario",
    "AU/02": "new south wales",
    "AU/04": "queensland",
    "AU/06": "tasmania",
}


@dataclass(frozen=True)
class _Index:
    """Sorted hashes of names, each beside the area that it lies in or is. It takes a few MB."""

    hashes: NDArray[np.uint32]
    area_numbers: NDArray[np.int32]
    # "PT" is a country, "PT/17" a region, and "PT/17/" a town in that region.
    areas: list[str]


def _hash(name: str) -> int:
    return zlib.crc32(re.sub(r"\W+", " ", fold(name).replace("saint ", "st ")).strip().encode())


@cache
def load_gazetteer() -> _Index:
    """It takes a second or two, so call it off the event loop before the first look-up."""
    numbers: dict[str, int] = {}
    entries: set[int] = set()

    def add(area: str, *names: str) -> None:
        number = numbers.setdefault(area, len(numbers))
        entries.update(_hash(name) << 32 | number for name in names)

    # `hatch_build.py` makes it as the package is built.
    packed_lines = (files("memshelf_gazetteer") / "places.tsv.gz").read_bytes()
    for line in gzip.decompress(packed_lines).decode().split("\n")[:-1]:
        add(*line.split("\t"))
    for area, names in _OTHER_NAMES.items():
        add(area, *names.split("|"))
    packed = np.sort(np.fromiter(entries, np.uint64))
    return _Index((packed >> 32).astype(np.uint32), packed.astype(np.int32), list(numbers))


@lru_cache(maxsize=10_000)
def _areas(place: str) -> frozenset[str]:
    """All that the name could mean. In "Porto, Portugal" the first part that is known counts."""
    index = load_gazetteer()
    for part in re.split(r",| in | near | outside ", fold(place)):
        for name in (part.strip(), _QUALIFIER.sub("", part.strip())):
            wanted = np.uint32(_hash(name))
            found = slice(
                index.hashes.searchsorted(wanted), index.hashes.searchsorted(wanted, "right")
            )
            if name and (areas := {index.areas[number] for number in index.area_numbers[found]}):
                # "Portugal" means the country, though some village may share its name.
                return frozenset({area for area in areas if not area.endswith("/")} or areas)
    return frozenset()


def is_place(text: str) -> bool:
    return bool(_areas(text))


def lies_within(inner: str, outer: str) -> bool:
    regions = tuple(f"{area}/" for area in _areas(outer) if not area.endswith("/"))
    return any(area.startswith(regions) for area in _areas(inner))
