"""Drivers for the real rig, and the checks of `instructmove doctor`.

Start with `follower.py` for the arms, `camera_driver.py` for the cameras, and `doctor.py` for the
checks. Only the `piper*` and `realsense*` modules know their makers' SDKs.
"""
