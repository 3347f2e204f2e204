"""The real rig: PiperX arms through piper_sdk, and RealSense cameras through pyrealsense2."""
