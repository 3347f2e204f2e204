"""The live rig: its drivers, calibration, object tracking, operator page and session core.

Every live session is made of `monitor.py`, `episode_client.py`, `command_mux.py` and
`homing_dialogue.py`, in the style that `steps.py` describes. Start at `monitor.py`.
"""
