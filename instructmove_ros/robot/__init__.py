"""The arms: their model, kinematics, cameras and safety limiter."""
