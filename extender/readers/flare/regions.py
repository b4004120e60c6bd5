"""Groups of regions. An intent says EU, and a node says eu-west-1, europe-west4 or westeurope."""

import re

from extender.readers.cards.models import slug

_EUROPE = (
    r"(eu|eusc|europe)(-.*)?|(north|west)europe"
    r"|(austria|belgium|denmark|france|germany|italy|poland|spain|sweden).*|(de|es|fi|fr|it|nl|pl|se)-.*"
)
_UK = r"eu-west-2|europe-west2|uk(south|west|-.*)?"
_EUROPE_BEYOND_THE_EU = rf"{_UK}|eu-central-2|europe-west6|eu-zurich-1|(switzerland|norway).*"
_US = r"us(-.*)?|(east|west|central|northcentral|southcentral|westcentral)us\d?"
_CANADA = r"ca(-.*)?|canada.*|northamerica-northeast\d"
_GROUPS = {
    "eu": rf"(?!(?:{_EUROPE_BEYOND_THE_EU})$)(?:{_EUROPE})",
    "europe": rf"{_EUROPE}|{_EUROPE_BEYOND_THE_EU}",
    "uk": _UK,
    "us": _US,
    "canada": _CANADA,
    "north-america": rf"{_US}|{_CANADA}|northamerica-.*|mx-.*|mexico.*",
    "south-america": r"(sa|southamerica)-.*|(brazil|chile).*",
    "apac": r"(ap|apac|asia|australia|cn)(-.*)?|.*(asia|india)|(australia|japan|korea).*",
}
_ALIASES = {"usa": "us", "na": "north-america", "asia-pacific": "apac", "european-union": "eu"}


def lies_in(region: str, location: str) -> bool:
    """A location that is no group is a region, or the first words of one, as eu-west is."""
    region, location = slug(region), slug(location)
    if group := _GROUPS.get(_ALIASES.get(location, location)):
        return region == location or bool(re.fullmatch(group, region))
    return bool(location) and f"{region}-".startswith(f"{location}-")
