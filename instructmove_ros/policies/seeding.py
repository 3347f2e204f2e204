"""Seeds the global random generators, so that a sampling policy repeats its trials."""

import random
import sys
import zlib

import numpy as np


def seed_of(*labels: object) -> int:
    """A 32-bit seed that depends on these labels and on nothing else."""
    return zlib.crc32(ascii(labels).encode())


def seed_generators(seed: int) -> None:
    """Python's, NumPy's and, if the policy has imported it, torch's on every device."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
