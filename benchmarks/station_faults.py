"""How soon `monitor` reports each fault of a stand-in device, recovers from it, and stops.

.venv/bin/python benchmarks/station_faults.py
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support_devices import PrivatePulse, StandInHackRF
from support_station import Monitor, microphone_faults, radio_faults

# Long enough for one fault's "degraded" to clear before the next is caused.
REST_S = 7


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, closing(PrivatePulse()) as pulse:
        hackrf = StandInHackRF(Path(folder) / "hackrf")
        os.environ |= hackrf.environment | pulse.environment | {"XDG_STATE_HOME": folder}
        hackrf.fault("unplugged")
        pulse.unplug()
        started_s = time.monotonic()
        with Monitor() as monitor:
            print(f"{'sensor':<8}{'fault':<16}{'reported after':>16}{'back after':>14}")
            for sensor in ("rf", "audio"):
                delay_s = monitor.expect(sensor=sensor, state="down")["seen"] - started_s
                print(f"{sensor:<8}{'absent at start':<16}{delay_s:>14.1f} s")
            hackrf.fault("")
            pulse.plug()
            tours = {"rf": radio_faults(hackrf), "audio": microphone_faults(pulse)}
            for sensor, faults in tours.items():
                for fault in faults:
                    time.sleep(REST_S)
                    delay_s, back_s = monitor.suffer(sensor, fault)
                    back = f"{back_s:>12.1f} s" if back_s else ""
                    print(f"{sensor:<8}{fault.name:<16}{delay_s:>14.1f} s{back}", flush=True)
        for hung in (False, True):
            with Monitor("--port", 0) as monitor:
                monitor.expect(type="window", sensor="fused")
                if hung:
                    hackrf.fault("hung")
                    pulse.freeze()
                asked_s = time.monotonic()
                status = monitor.stop()
                drivers = "both drivers hung" if hung else "healthy"
                print(
                    f"SIGTERM, {drivers}: status {status} after {time.monotonic() - asked_s:.1f} s"
                )


if __name__ == "__main__":
    main()
