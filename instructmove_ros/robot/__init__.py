"""The arms' models, kinematics, cameras and safety limiter. Start with `embodiment.py`."""
