"""Against GenApi itself, with the description of a camera that has the standard features."""

from types import SimpleNamespace

import numpy as np
import pytest
from genicam import genapi
from harvesters.util.pfnc import Dictionary

from rigtrack.acquisition.cameras.genicam_features import Features, configure, free_running
from rigtrack.acquisition.cameras.pixel_formats import to_image
from rigtrack.core.config.cameras import GenicamSettings
from rigtrack.core.errors import RigtrackError


def choice(name, *entries):
    listed = "".join(
        f'<EnumEntry Name="{entry}"><Value>{code}</Value></EnumEntry>' for code, entry in enumerate(entries)
    )
    return f'<Enumeration Name="{name}">{listed}<Value>0</Value></Enumeration>'


def formula(kind, name, variable, text):
    return f'<{kind} Name="{name}"><pVariable Name="V">{variable}</pVariable><Formula>{text}</Formula></{kind}>'


NODES = [
    '<Category Name="Root"/>',
    choice("PixelFormat", "Mono8", "Mono12p"),
    choice("AcquisitionMode", "SingleFrame", "Continuous"),
    choice("ExposureAuto", "Continuous", "Off"),
    choice("TriggerMode", "Off", "On"),
    choice("TriggerSource", "Software", "Line1"),
    choice("TriggerActivation", "RisingEdge", "FallingEdge"),
    '<Integer Name="Width"><Value>400</Value><Min>16</Min><pMax>Room</pMax><Inc>8</Inc></Integer>',
    '<Integer Name="OffsetX"><Value>600</Value><Min>0</Min><Max>984</Max></Integer>',
    formula("IntSwissKnife", "Room", "OffsetX", "1000-V"),
    formula("IntSwissKnife", "IsAuto", "ExposureAuto", "1-V"),
    '<Float Name="ExposureTimeAbs"><pIsLocked>IsAuto</pIsLocked><Value>100</Value><Min>10</Min><Max>9000</Max></Float>',
    '<Integer Name="BinningHorizontal"><Value>1</Value></Integer>',
    '<Integer Name="BinningVertical"><pValue>BinningHorizontal</pValue></Integer>',
    '<Boolean Name="ReverseX"><Value>0</Value></Boolean>',
]
HEADER = (
    'ModelName="M" VendorName="V" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
    'SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" '
    'ProductGuid="00000000-0000-0000-0000-000000000001" VersionGuid="00000000-0000-0000-0000-000000000002" '
    'xmlns="http://www.genicam.org/GenApi/Version_1_1"'
)


@pytest.fixture
def features():
    node_map = genapi.NodeMap()
    node_map.load_xml_from_string(
        f'<?xml version="1.0"?><RegisterDescription {HEADER}>{"".join(NODES)}</RegisterDescription>'
    )
    return Features(node_map)


def test_each_setting_reaches_its_feature_and_is_read_back(features):
    wanted = {"pixel_format": "mono12P", "binning": 2, "width": 800, "offset_x": 100, "exposure_us": 500}
    configure(features, GenicamSettings(**wanted, trigger="line1", trigger_edge="Falling", features={"reversex": True}))
    assert features.get("AcquisitionMode") == "Continuous"
    with free_running(features):
        assert features.get("TriggerMode") == "Off"
    assert features.read_back() == {
        "PixelFormat": "Mono12p", "BinningHorizontal": 2, "BinningVertical": 2, "Width": 800, "OffsetX": 100,
        "ExposureAuto": "Off", "ExposureTimeAbs": 500, "TriggerMode": "On", "TriggerSource": "Line1",
        "TriggerActivation": "FallingEdge", "ReverseX": True,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"width": 203}, "refuses width = 203.*16 to 400 in steps of 8"),
        ({"trigger": "Line9"}, "refuses trigger = Line9. It takes Software, Line1"),
        ({"gain_db": 3}, "refuses gain_db = 3. It has no such setting"),
        ({"features": {"ExposureTimeAbs": 50}}, "locked"),
        ({"features": {"Width": "wide"}}, "refuses features.Width = wide"),
        ({"binning": 2, "features": {"BinningVertical": 4}}, "changed binning from 2 to 4"),
    ],
)
def test_what_the_camera_does_not_do_is_an_error(features, settings, message):
    def set_up():
        configure(features, GenicamSettings(**settings))
        features.read_back()

    with pytest.raises(RigtrackError, match=message):
        set_up()


def image_of(name, raw, width, height):
    data = Dictionary.get_proxy(name).expand(np.frombuffer(raw, np.uint8))
    return to_image(SimpleNamespace(data_format=name, width=width, height=height, data=data))


@pytest.mark.parametrize(
    ("name", "raw", "values", "bits"),
    [
        ("Mono8", "12 ab 00 ff", [0x12, 0xAB, 0, 0xFF], 8),
        ("Mono10", "2301 ab02 cd03 ef00", [0x123, 0x2AB, 0x3CD, 0xEF], 10),
        ("Mono16", "3412 cdab 0000 ffff", [0x1234, 0xABCD, 0, 0xFFFF], 16),
        ("Mono10p", "23 ad da fc 3b", [0x123, 0x2AB, 0x3CD, 0xEF], 10),
        ("Mono10Packed", "48 33 aa f3 31 3b", [0x123, 0x2AB, 0x3CD, 0xEF], 10),
        ("Mono12p", "23 c1 ab 56 f4 de", [0x123, 0xABC, 0x456, 0xDEF], 12),
        ("Mono12Packed", "12 c3 ab 45 f6 de", [0x123, 0xABC, 0x456, 0xDEF], 12),
    ],
)
def test_known_bytes_give_known_grey_levels(name, raw, values, bits):
    image = image_of(name, bytes.fromhex(raw), 4, 1)
    assert (image.planes[0].tolist(), image.format.bits) == ([values], bits)


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize("family", ["BayerRG", "BayerGR", "BayerGB", "BayerBG", "RGB", "BGR", "BGRa"])
def test_known_bytes_give_a_known_colour(family, bits):
    levels = {"R": 200, "G": 120, "B": 40, "a": 255}
    if family.startswith("Bayer"):
        mosaic = {"RG": "RGGB", "GR": "GRBG", "GB": "GBRG", "BG": "BGGR"}[family[5:]]
        pixels = np.tile(np.reshape([levels[colour] for colour in mosaic], (2, 2)), (4, 4))
    else:
        pixels = np.tile([levels[colour] for colour in family], (8, 8))
    image = image_of(f"{family}{bits}", (pixels << bits - 8).astype("u1" if bits == 8 else "<u2").tobytes(), 8, 8)
    assert [plane[4, 4] / 2 ** (bits - 8) for plane in image.planes] == pytest.approx([134.8, 74.5, 174.5], abs=1)
