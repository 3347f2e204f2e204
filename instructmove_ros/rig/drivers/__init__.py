"""Drivers for the real rig: PiperX arms through piper_sdk, RealSense cameras through pyrealsense2.
Start with `follower.py` for the arms and `realsense.py` for the cameras."""
