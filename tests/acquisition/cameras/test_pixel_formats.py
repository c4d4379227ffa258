import cv2
import numpy as np
import pytest
from pfnc import packed

from rigtrack.acquisition.cameras.pixel_formats import Converter, PixelFormat
from rigtrack.acquisition.simulation.sensor import sent_bytes
from rigtrack.core.errors import RigtrackError
from rigtrack.core.image import Image

DEPTHS = "8", "10", "12", "14", "16", "10p", "12p", "14p", "10Packed", "12Packed"
CELLS = {"BayerRG": "RGGB", "BayerGR": "GRBG", "BayerGB": "GBRG", "BayerBG": "BGGR"}
ORDERS = "RGB", "BGR", "RGBa", "BGRa"
SIZE = 16, 18


def converted(name, content, shape=SIZE, padding_bytes=0):
    converter = Converter(PixelFormat.named(name), shape[1], shape[0], padding_bytes)
    return converter.convert(np.frombuffer(content, np.uint8))


def bits_of(depth):
    return int(depth.removesuffix("p").removesuffix("Packed"))


def random_levels(bits, shape):
    return np.random.default_rng(bits).integers(0, 2**bits, shape, np.uint8 if bits == 8 else np.uint16)


def samples_of(family, rgb, white):
    """What a camera of this family sees of a picture."""
    if family in CELLS:
        channels = np.reshape(["RGB".index(letter) for letter in CELLS[family]], (2, 2))
        rows, columns = np.indices(rgb.shape[:2])
        return rgb[rows, columns, channels[rows % 2, columns % 2]]
    rgba = np.dstack([rgb, np.full_like(rgb[..., 0], white)])
    return rgba[..., ["RGBa".index(letter) for letter in family]]


def bt_601(rgb, bits):
    luma = rgb @ [0.299, 0.587, 0.114]
    neutral = 2 ** (bits - 1)
    return luma, neutral + (rgb[..., 2] - luma) / 1.772, neutral + (rgb[..., 0] - luma) / 1.402


@pytest.mark.parametrize(
    ("name", "content", "levels"),
    [
        ("Mono10", "2301 ab02 cd03 ef00", [0x123, 0x2AB, 0x3CD, 0xEF]),
        ("Mono10p", "23 ad da fc 3b", [0x123, 0x2AB, 0x3CD, 0xEF]),
        ("Mono10Packed", "48 33 aa f3 31 3b", [0x123, 0x2AB, 0x3CD, 0xEF]),
        ("Mono12p", "23 c1 ab 56 f4 de", [0x123, 0xABC, 0x456, 0xDEF]),
        ("Mono12Packed", "12 c3 ab 45 f6 de", [0x123, 0xABC, 0x456, 0xDEF]),
        ("Mono14p", "01 00 00 0f 00 07 80", [0x0001, 0x3C00, 0x3000, 0x2001]),
    ],
)
def test_bytes_worked_out_on_paper_give_their_levels(name, content, levels):
    assert packed(name, levels) == bytes.fromhex(content)
    assert converted(name, bytes.fromhex(content) * 72).planes[0].ravel().tolist() == levels * 72


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize(("shape", "padding_bytes"), [((16, 160), 0), ((17, 19), 0), ((17, 19), 3)])
def test_every_bit_of_a_grey_picture_arrives(depth, shape, padding_bytes):
    name = f"Mono{depth}"
    levels = random_levels(bits_of(depth), shape)
    content = packed(name, levels)
    if padding_bytes:
        content = b"".join(packed(name, row) + b"\xff" * padding_bytes for row in levels)
    image = converted(name, content, shape, padding_bytes)
    assert (image.format.bits, image.format.colour) == (bits_of(depth), False)
    assert np.array_equal(image.planes[0], levels)


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("family", [*CELLS, *ORDERS])
def test_the_purest_colours_are_right_up_to_the_edges(family, depth):
    bits = bits_of(depth)
    white = 2**bits - 1
    for colour in white * np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 1, 1)]):
        rgb = np.tile(colour, (*SIZE, 1))
        image = converted(family + depth, packed(family + depth, samples_of(family, rgb, white)))
        for plane, level in zip(image.planes, bt_601(colour, bits), strict=True):
            assert np.abs(plane - level).max() < 0.015 * white


@pytest.mark.parametrize("depth", ["8", "12p"])
@pytest.mark.parametrize("family", CELLS)
def test_a_mosaic_is_interpolated_as_opencv_does_it(family, depth):
    bits = bits_of(depth)
    mosaic = random_levels(bits, (20, 200))
    rgb = cv2.cvtColor(np.pad(mosaic, 2, "reflect"), getattr(cv2, f"COLOR_Bayer{CELLS[family]}2RGB"))[2:-2, 2:-2]
    luma, *chroma = bt_601(rgb, bits)
    expected = [luma, *(cv2.resize(plane, (100, 10), interpolation=cv2.INTER_AREA) for plane in chroma)]
    image = converted(family + depth, packed(family + depth, mosaic), mosaic.shape)
    for plane, true in zip(image.planes, expected, strict=True):
        assert np.abs(plane - true).max() < 0.015 * 2**bits


@pytest.mark.parametrize("family", ORDERS)
def test_each_pixel_keeps_its_own_colour(family):
    rgb = random_levels(8, (16, 100, 3))
    image = converted(f"{family}8", samples_of(family, rgb, 255).tobytes(), (16, 100))
    assert np.abs(np.array(image.planes) - bt_601(rgb, 8)).max() < 4


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        *((name, "10 20 30 40") for name in ("YUV422_8", "YCbCr422_8", "YUV422_YUYV_Packed")),
        *((name, "20 10 40 30") for name in ("YUV422_8_UYVY", "YCbCr422_8_CbYCrY", "YUV422Packed")),
    ],
)
def test_two_pixels_may_share_their_colour(name, pair):
    image = converted(name, bytes.fromhex(pair) * 144)
    assert [plane[5].tolist() for plane in image.planes] == [[0x10, 0x30] * 9, [0x20] * 9, [0x40] * 9]


@pytest.mark.parametrize("depth", DEPTHS)
def test_the_simulated_sensor_sends_the_standards_bytes(depth):
    levels = random_levels(bits_of(depth), SIZE)
    sent = sent_bytes(Image.of_grey(levels, bits_of(depth)), PixelFormat.named(f"mono{depth.lower()}"))
    assert sent.tobytes() == packed(f"Mono{depth}", levels)


@pytest.mark.parametrize("name", ["Mono8p", "Mono16Packed", "Mono8s", "RGB10p32", "RGB8_Planar", "Coord3D_C16"])
def test_other_formats_are_refused(name):
    with pytest.raises(RigtrackError, match=f"{name} cannot be read. Set camera.pixel_format"):
        PixelFormat.named(name)


def test_a_short_buffer_or_a_split_cell_is_refused():
    with pytest.raises(RigtrackError, match="431 bytes for a picture that takes 432"):
        converted("Mono12p", bytes(431))
    with pytest.raises(RigtrackError, match="Give an even"):
        converted("BayerRG8", bytes(1000), (16, 17))
