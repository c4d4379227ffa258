"""Made-up GenICam cameras. Each is a description for the real GenApi, with the names and interlocks of a vendor's.

All have a sensor of 640 × 480 px that reaches 200 Hz. `Acquirer` stands in for harvesters' and for the producer.
"""

import time
from types import SimpleNamespace

import numpy as np
from genicam import genapi, gentl
from harvesters.core import ImageAcquirer

HEADER = (
    'ModelName="M" VendorName="V" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
    'SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" '
    'ProductGuid="00000000-0000-0000-0000-000000000001" VersionGuid="00000000-0000-0000-0000-000000000002" '
    'xmlns="http://www.genicam.org/GenApi/Version_1_1"'
)


def node(kind, name, inner="", **tags):
    listed = "".join(f"<{tag}>{text}</{tag}>" for tag, text in tags.items() if text is not None)
    return f'<{kind} Name="{name}">{listed}{inner}</{kind}>'


def choice(name, entries, held_in=None, **tags):
    listed = "".join(node("EnumEntry", entry, Value=code) for code, entry in enumerate(entries))
    value = f"<pValue>{held_in}</pValue>" if held_in else "<Value>0</Value>"
    return node("Enumeration", name, listed + value, **tags)


def formula(name, text, kind="IntSwissKnife", **variables):
    listed = "".join(f'<pVariable Name="{letter}">{feature}</pVariable>' for letter, feature in variables.items())
    return node(kind, name, f"{listed}<Formula>{text.replace('<', '&lt;')}</Formula>")


def selected(kind, name, selector, count, after="", **tags):
    """A number that has a value of its own for each of a selector's choices."""
    values = "".join(f'<pValueIndexed Index="{index}">{name}{index}</pValueIndexed>' for index in range(count))
    inner = f"<pIndex>{selector}</pIndex>{values}<pValueDefault>{name}0</pValueDefault>{after}"
    return node(kind, name, inner, **tags) + "".join(node(kind, f"{name}{index}", Value=0) for index in range(count))


def region(size, axis, sensor_px, binning):
    return [
        node("Integer", size, pIsLocked="TLParamsLocked", pValue=f"{size}Held", Min=16, pMax=f"{size}Room", Inc=8),
        node(
            "Integer",
            f"Offset{axis}",
            pIsLocked=f"Center{axis}",
            pValue=f"{axis}Held",
            Min=0,
            pMax=f"{axis}Room",
            Inc=2,
        ),
        node("Boolean", f"Center{axis}", Value=0),
        node("Integer", binning, Value=1, Min=1, Max=4),
        formula(f"{size}Room", f"{sensor_px}/B-O", B=binning, O=f"{axis}Held"),
        formula(f"{axis}Room", f"{sensor_px}/B-S", B=binning, S=f"{size}Held"),
        node("Integer", f"{size}Held", Value=64),
        node("Integer", f"{axis}Held", Value=0),
    ]


def triggers(*selectors):
    armed = {f"A{index}": f"Armed{index}" for index in range(len(selectors))}
    return [
        choice("TriggerSelector", selectors, "TriggerIndex"),
        node("Integer", "TriggerIndex", Value=0),
        selected("Integer", "Armed", "TriggerIndex", len(selectors)),
        selected("Integer", "Source", "TriggerIndex", len(selectors)),
        choice("TriggerMode", ("Off", "On"), "Armed"),
        choice("TriggerSource", ("Software", "Line1"), "Source"),
        choice("TriggerActivation", ("RisingEdge", "FallingEdge")),
        formula("IsWaiting", "+".join(armed), **armed),
    ]


def gain(kind, name, *selectors):
    return [
        choice("GainSelector", selectors, "GainIndex"),
        node("Integer", "GainIndex", Value=0),
        choice("GainAuto", ("Off", "Continuous")),
        selected(kind, name, "GainIndex", len(selectors), "<Min>0</Min><Max>500</Max>", pIsLocked="GainAuto"),
    ]


def switch(name):
    """A formula cannot read a Boolean, so its value is kept in a number."""
    return node("Boolean", name, pValue="IsRateOn") + node("Integer", "IsRateOn", Value=0)


def true_rate(exposure, rate):
    text = "(S=0 ? 200 : R) < 1000000/T ? (S=0 ? 200 : R) : 1000000/T"
    return formula("TrueRate", text, "SwissKnife", T=exposure, R=rate, S="IsRateOn")


def lenient_rate(resulting, ending="", rate_switch=None):
    """Any rate is accepted, and another feature tells what comes of it."""
    exposure = f"ExposureTime{ending}"
    rate = f"AcquisitionFrameRate{ending}"
    return [
        node("Float", exposure, pIsLocked="ExposureAuto", Value=1000, Min=10, Max=1e6),
        rate_switch or switch("AcquisitionFrameRateEnable"),
        node("Float", rate, Value=100, Min=0.1, Max=200),
        true_rate(exposure, rate),
        node("Float", resulting, pValue="TrueRate") if resulting else "",
    ]


def strict_rate(switch_name, is_manual=1):
    """The rate and the exposure limit each other, and the rate is locked until its switch is on."""
    return [
        switch(switch_name),
        node("Integer", "Manual", Value=is_manual),
        node("Float", "ExposureTime", pIsLocked="ExposureAuto", pValue="ExposureHeld", Min=10, pMax="LongestExposure"),
        node("Float", "AcquisitionFrameRate", pIsLocked="IsRateLocked", pValue="RateHeld", Min=1, pMax="HighestRate"),
        node("Float", "ExposureHeld", Value=1000),
        node("Float", "RateHeld", Value=100),
        formula("IsRateLocked", "2-S-M+W", S="IsRateOn", M="Manual", W="IsWaiting"),
        formula("LongestExposure", "S=0 ? 1000000 : 1000000/R", "SwissKnife", S="IsRateOn", R="RateHeld"),
        formula("HighestRate", "T<5000 ? 200 : 1000000/T", "SwissKnife", T="ExposureHeld"),
        true_rate("ExposureHeld", "RateHeld"),
    ]


COMMON = [
    '<Category Name="Root"/>',
    node("Integer", "TLParamsLocked", Value=0),
    choice("PixelFormat", ("Mono8", "Mono12p", "Mono14p", "BayerRG8", "RGB10p32"), pIsLocked="TLParamsLocked"),
    choice("AcquisitionMode", ("SingleFrame", "Continuous")),
    choice("ExposureAuto", ("Off", "Continuous")),
    node("Boolean", "ReverseX", Value=0),
    *region("Width", "X", 640, "BinningHorizontal"),
    *region("Height", "Y", 480, "BinningVertical"),
]
MODE_SWITCH = choice("AcquisitionFrameRateMode", ("Off", "On"), "IsRateOn") + node("Integer", "IsRateOn", Value=0)
VENDORS = {
    "Basler ace GigE": [
        *lenient_rate("ResultingFrameRateAbs", "Abs"),
        *gain("Integer", "GainRaw", "All", "Tap1"),
        *triggers("AcquisitionStart", "FrameStart"),
        node("Integer", "GevTimestampTickFrequency", Value=125_000_000),
        node("Integer", "GevSCPSPacketSize", Value=1500),
        node("Integer", "GevCurrentIPAddress", Value=0xC0000202),  # An address that is kept for documentation.
    ],
    "Basler ace USB": [
        *lenient_rate("ResultingFrameRate"),
        *gain("Float", "Gain", "All", "Red"),
        *triggers("FrameBurstStart", "FrameStart"),
    ],
    "Basler ace 2": [
        *lenient_rate("BslResultingAcquisitionFrameRate"),
        *gain("Float", "Gain", "All", "Red"),
        *triggers("FrameBurstStart", "FrameStart", "ExposureStart"),
    ],
    "Point Grey": [
        *strict_rate("AcquisitionFrameRateEnabled", is_manual=0),
        choice("AcquisitionFrameRateAuto", ("Continuous", "Off"), "Manual", pIsAvailable="AcquisitionFrameRateEnabled"),
        *gain("Float", "Gain", "All", "Red"),
        *triggers("FrameStart", "ExposureActive"),
    ],
    "FLIR Blackfly S": [
        *strict_rate("AcquisitionFrameRateEnable"),
        node("Float", "AcquisitionResultingFrameRate", pValue="TrueRate"),
        *gain("Float", "Gain", "All", "Red"),
        *triggers("AcquisitionStart", "FrameStart", "FrameBurstStart"),
    ],
    "Hikrobot": [
        *lenient_rate("ResultingFrameRate"),
        *gain("Float", "Gain", "All", "Red"),
        *triggers("FrameBurstStart"),
        node("Integer", "AcquisitionBurstFrameCount", Value=5),
    ],
    "reticent": [
        *lenient_rate(None, rate_switch=MODE_SWITCH),
        *gain("Float", "Gain", "AnalogAll", "Red"),
        *triggers("ExposureStart"),
    ],
}


def node_map_of(vendor, **left_at):
    """A camera's features, as the last program has left them."""
    node_map = genapi.NodeMap()
    nodes = "".join(COMMON + VENDORS[vendor])
    node_map.load_xml_from_string(f'<?xml version="1.0"?><RegisterDescription {HEADER}>{nodes}</RegisterDescription>')
    for name, value in left_at.items():
        getattr(node_map, name).value = value
    return node_map


class Declining(SimpleNamespace):
    """A producer's object, which raises for whatever it does not tell."""

    def __getattr__(self, name):
        raise gentl.NotAvailableException(name)


class Acquirer:
    """Delivers frames at the camera's true rate, on a clock of its own that tests can put in the place of the host's.

    A triggered camera delivers one for each time that `has_pulse` is true. `told` is what else its buffers say.
    """

    Events = ImageAcquirer.Events
    min_num_buffers = 3
    data_streams = (None,)

    def __init__(self, node_map, ticks_per_s=1e9, time_name="timestamp_ns", content=None, tl_type="GEV", **told):
        self.remote_device = SimpleNamespace(node_map=node_map)
        self.device = SimpleNamespace(module=Declining(tl_type=tl_type))
        self.now_s = 1000.0
        self.is_silent = False
        self.borrowed = 0
        self._node_map = node_map
        self._ticks_per_s = ticks_per_s
        self._time_name = time_name
        self._content = content or np.random.default_rng(0).bytes(640 * 480 * 2)
        self._told = told
        self._frame_id = 0

    def has_pulse(self):
        return False

    def add_callback(self, event, callback):
        pass

    def start(self):
        self._node_map.TLParamsLocked.value = 1

    def stop(self):
        self._node_map.TLParamsLocked.value = 0
        self.borrowed = 0

    def queue_buffer(self, buffer):
        self.borrowed -= 1

    def monotonic(self):
        return self.now_s

    def perf_counter_ns(self):
        return round(1e9 * self.now_s)

    def wait(self, seconds):
        self.now_s += seconds

    def try_fetch(self, timeout, is_raw):
        assert is_raw
        assert self.borrowed == 0
        if self.is_silent or (self._node_map.IsWaiting.value and not self.has_pulse()):
            self.wait(timeout)
            return None
        self.wait(1 / self._node_map.TrueRate.value)
        self._frame_id += 1
        self.borrowed += 1
        stamp = {self._time_name: round(self._ticks_per_s * self.now_s)}
        return Declining(parent=self, frame_id=self._frame_id, raw_buffer=self._content, **stamp, **self._told)


class LiveAcquirer(Acquirer):
    """The same, in real time."""

    def wait(self, seconds):
        time.sleep(seconds)
        self.now_s = time.perf_counter()


def producers_with(acquirer, on_close=lambda: None):
    """Stands in for the class `Producers`."""
    return lambda _: SimpleNamespace(open=lambda _: ("made up", acquirer), close=on_close)
