"""Commissioning: the checks that a new rig goes through before it is calibrated.

`checklist.py` lists them. `survey.py` has those made with the motors off, and `routine.py` runs the
rest, each of which gets a `Session` and notes its findings in the `Logbook`.
"""
