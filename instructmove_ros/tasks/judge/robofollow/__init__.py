"""RoboFollow's Intent, Execution and Completion, as published and under a strict rule."""
