"""Arm firmware and software cameras that MuJoCo drives, under the real drivers and SDKs."""
