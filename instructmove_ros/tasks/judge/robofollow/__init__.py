"""RoboFollow's Intent, Execution and Completion, published and strict. Read verdict.py first."""
