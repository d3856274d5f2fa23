"""Makers and models, from serial numbers, product codes and Wi-Fi networks."""

from .claims import Claims

# ANSI/CTA-2063-A codes, as declared to the FAA.
_MAKERS = {
    "1581": "DJI",
    "1587": "senseFly",
    "1588": "Parrot",
    "1596": "Dronetag",
    "1633": "Wing",
    "1656": "Quantum-Systems",
    "1663": "Wing",
    "1668": "Skydio",
    "1728": "Sony",
    "1744": "Wingtra",
    "1748": "Autel",
    "1786": "Amazon",
    "1787": "BlueMark",
    "1792": "uAvionix",
    "1809": "Aerobits",
    "1817": "Freefly",
    "1839": "Teal",
    "1849": "Spektrum",
    "1863": "XAG",
    "1865": "Holy Stone",
    "1869": "Ruko",
    "1873": "Zipline",
    "1892": "SJRC",
    "1893": "Pierce",
    "1907": "Anzu",
    "1910": "Potensic",
    "1914": "BRINC",
    "1971": "FIMI",
    "1973": "FrSky",
    "2095": "Zero Zero",
    "2137": "Antigravity",
}

# For each model: how its serial numbers start, and its product codes in DroneID.
_DJI_MODELS: dict[str, tuple[str, tuple[int, ...]]] = {
    "Agras MG": ("", (12, 32, 34, 38, 40)),
    "Agras T10": ("", (64,)),
    "Agras T30": ("", (65,)),
    "Air 2S": ("3YT", (66,)),
    "Air 3": ("6N8", ()),
    "Air 3S": ("895", ()),
    "Avata": ("4QW", ()),
    "Avata 2": ("6W8", ()),
    "FlyCart 30": ("7C6", ()),
    "FPV": ("37Q", (61,)),
    "Inspire 1": ("", (1,)),
    "Inspire 2": ("", (17,)),
    "Inspire 3": ("4Z4", ()),
    "M100": ("", (5,)),
    "M200": ("", (25, 44)),
    "M210": ("", (28, 30)),
    "M30": ("4BN", (67,)),
    "M30T": ("5BK", ()),
    "M300": ("1ZN", (60,)),
    "M350": ("6GK", ()),
    "M600": ("", (14, 23)),
    "Matrice 400": ("8DB", ()),
    "Matrice 4E": ("7FV", ()),
    "Matrice 4T": ("7K3", ()),
    "Mavic 2": ("", (41,)),
    "Mavic 2 Enterprise": ("", (51, 69)),
    "Mavic 2 Enterprise Advanced": ("4GC", ()),
    "Mavic 2 Pro": ("163", ()),
    "Mavic 2 Zoom": ("0M6", ()),
    "Mavic 3": ("45T", (68,)),
    "Mavic 3 Cine": ("4QZ", ()),
    "Mavic 3 Classic": ("67P", ()),
    "Mavic 3 Pro": ("67Q 6MK", ()),
    "Mavic 3E": ("5FH", ()),
    "Mavic 3M": ("5FK", ()),
    "Mavic 3T": ("5FJ", ()),
    "Mavic 4 Pro": ("8LQ 986", ()),
    "Mavic Air": ("", (24,)),
    "Mavic Air 2": ("1WN 3N3", (58,)),
    "Mavic Mini": ("", (53,)),
    "Mavic Pro": ("", (16,)),
    "Mavic Pro Platinum": ("08Q", ()),
    "Mini 2": ("", (63,)),
    "Mini 3": ("5YH", ()),
    "Mini 3 Pro": ("4XF", ()),
    "Mini 4 Pro": ("6Z9", ()),
    "Mini 5 Pro": ("9DE", ()),
    "Mini SE": ("", (70,)),
    "P4 Multispectral": ("", (59,)),
    "Phantom 3": ("", (2, 3, 4, 15)),
    "Phantom 4": ("", (11, 26, 27)),
    "Phantom 4 Pro": ("", (18,)),
    "Phantom 4 Pro V2": ("11V", (36,)),
    "Phantom 4 RTK": ("0UY", (35,)),
    "Spark": ("", (21,)),
}
_DJI_BY_SERIAL = {s: model for model, (starts, _) in _DJI_MODELS.items() for s in starts.split()}
_DJI_BY_PRODUCT = {code: model for model, (_, codes) in _DJI_MODELS.items() for code in codes}

# For each maker: its IEEE address prefixes, and the model that each start of a network name means.
_WIFI_DRONES: dict[str, tuple[tuple[str, ...], dict[str, str | None]]] = {
    "DJI": (
        ("60:60:1F", "34:D2:62", "48:1C:B9", "58:B8:58", "E4:7A:2C"),
        {
            "phantom3_": "DJI Phantom 3",
            "mavic_": None,
            "mavic-": None,
            "spark-": "DJI Spark",
            "tello": "DJI Tello",
            "dji-mavic3": "DJI Mavic 3",
            "dji-mini3-pro-": "DJI Mini 3 Pro",
            "rid-": None,
        },
    ),
    "Parrot": (
        ("00:12:1C", "00:26:7E", "90:03:B7", "90:3A:E6", "A0:14:3D"),
        {
            "ardrone": "Parrot AR.Drone",
            "bebopdrone": "Parrot Bebop",
            "bebop2": "Parrot Bebop 2",
            "anafi": "Parrot Anafi",
        },
    ),
}
_CONTROLLER_NAMES = ("spark-rc-",)
WIFI_PREFIXES = {
    bytes.fromhex(prefix.replace(":", "")): maker
    for maker, (prefixes, _) in _WIFI_DRONES.items()
    for prefix in prefixes
}


def by_serial(serial: str) -> Claims:
    """What a Remote ID serial number tells: four characters of maker, one of length, the rest."""
    if serial.startswith("1581F"):
        return dji_model(serial[5:])
    return {"maker": _MAKERS[serial[:4]]} if serial[:4] in _MAKERS else {}


def dji_model(serial: str, product: int = 0) -> Claims:
    model = _DJI_BY_SERIAL.get(serial[:3]) or _DJI_BY_PRODUCT.get(product)
    return {"maker": "DJI", "model": f"DJI {model}"} if model else {"maker": "DJI"}


def by_network(address: bytes, name: str) -> Claims:
    """Empty unless both agree: makers also sell cameras and car kits, and anyone picks a name."""
    maker, name = WIFI_PREFIXES.get(address[:3]), name.lower()
    if maker and not name.startswith(_CONTROLLER_NAMES):
        for start, model in _WIFI_DRONES[maker][1].items():
            if name.startswith(start):
                return {"maker": maker, "model": model} if model else {"maker": maker}
    return {}
