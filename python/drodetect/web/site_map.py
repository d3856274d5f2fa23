"""The user's own drawing of a site, to lie under the map: GeoJSON, or a picture with north up."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from ..files import require_content

_PICTURES = (".png", ".jpg", ".jpeg", ".webp")
_MOST_POINTS = 50_000
_PATHS = {"Point": 0, "MultiPoint": 1, "LineString": 1, "MultiLineString": 2, "Polygon": 2}
_PATHS["MultiPolygon"] = 3


def read_site_map(path: Path, bounds_deg: Sequence[float] = ()) -> dict[str, Any]:
    """`bounds_deg` is a picture's south, west, north and east edges."""
    require_content(path, 50)
    if path.suffix.lower() in _PICTURES:
        if len(bounds_deg) != 4 or not (
            -90 <= bounds_deg[0] < bounds_deg[2] <= 90
            and -180 <= bounds_deg[1] < bounds_deg[3] <= 180
        ):
            raise InputError(f"{path}: a picture needs its bounds: south, west, north and east")
        return {"bounds_deg": bounds_deg, "shapes": []}
    try:
        shapes = list(_shapes(msgspec.json.decode(path.read_text("utf-8-sig")), ""))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: neither GeoJSON nor a PNG, JPEG or WebP picture") from error
    points = [point for shape in shapes for point in shape["points"]]
    if not all(abs(latitude) <= 90 and abs(longitude) <= 180 for latitude, longitude in points):
        raise InputError(f"{path}: not in degrees; save it as WGS 84 (EPSG:4326)")
    if not 0 < len(points) <= _MOST_POINTS:
        raise InputError(f"{path}: has {len(points)} points, and a map takes 1 to {_MOST_POINTS}")
    return {"bounds_deg": None, "shapes": shapes}


def _shapes(item: Any, name: str) -> Iterator[dict[str, Any]]:
    """Each point, line and ring, as latitudes and longitudes."""
    kind = item["type"]
    if kind == "Feature":
        if item["geometry"]:
            yield from _shapes(
                item["geometry"], str((item.get("properties") or {}).get("name") or "")
            )
    elif kind.endswith("Collection"):
        for member in item["features" if kind == "FeatureCollection" else "geometries"]:
            yield from _shapes(member, name)
    else:
        paths = [item["coordinates"]]
        for _ in range(_PATHS[kind] - ("Point" not in kind)):
            paths = [inner for outer in paths for inner in outer]
        for path in filter(None, paths):
            positions = [path] if "Point" in kind else path
            points = [(float(north), float(east)) for east, north, *_ in positions]
            yield {"name": name, "is_area": "Polygon" in kind, "points": points}
