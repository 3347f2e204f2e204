"""What a policy's weights may be kept in: files, and arrays of NumPy, torch or JAX."""

import hashlib
import sys
from typing import Any

import numpy as np

WEIGHT_SUFFIXES = {".bin", ".ckpt", ".engine", ".gguf", ".onnx", ".pt", ".pth", ".safetensors"}
FILE_SUFFIXES = {*WEIGHT_SUFFIXES, ".h5", ".joblib", ".msgpack", ".npy", ".npz", ".pkl"}
"""For a file that a policy names. Files found in a folder count only by `WEIGHT_SUFFIXES`."""


def is_array(value: Any) -> bool:
    kinds = (("numpy", "ndarray"), ("torch", "Tensor"), ("jax", "Array"))
    return any(isinstance(value, getattr(sys.modules.get(name), kind, ())) for name, kind in kinds)


def array_digest(array: Any) -> str:
    """The digest of its numbers. It is empty for an array of objects.

    A sparse or absent tensor has none to give, and raises `RuntimeError` or `TypeError`.
    """
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        # As bytes, since NumPy has no bfloat16.
        array = array.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
    if (array := np.ascontiguousarray(array)).dtype.hasobject:
        return ""
    return hashlib.sha256(array.reshape(-1).view(np.uint8).data).hexdigest()
