"""The old name of `yaml_file`, which test_size_limits.py still imports."""

import sys

from instructmove_ros.utils import yaml_file

sys.modules[__name__] = yaml_file
