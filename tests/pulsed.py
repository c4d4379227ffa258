"""The `rigtrack` command with a made-up Basler, which gets as many pulses as the file `pulses` has bytes.

When the camera is closed, the file `closed` is made. Child processes load this too, as they do any main module.
"""

from pathlib import Path

from vendor_cameras import LiveAcquirer, node_map_of, producers_with

from rigtrack.acquisition.cameras import genicam_camera
from rigtrack.cli.main import main


class PulsedAcquirer(LiveAcquirer):
    pulses_taken = 0

    def has_pulse(self):
        if self.pulses_taken == Path("pulses").stat().st_size:
            return False
        self.pulses_taken += 1
        return True


genicam_camera.Producers = producers_with(PulsedAcquirer(node_map_of("Basler ace USB")), Path("closed").touch)

if __name__ == "__main__":
    main()
