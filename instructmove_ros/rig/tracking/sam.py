"""SAM 2.1 as a segmenter. It needs the `sam` extra, which is imported only when one is made."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array

MODEL = "facebook/sam2.1-hiera-tiny"

# ImageNet's, as in training. The model's own processor would bring in torchvision just for these.
_MEAN, _STD = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)
_BOX_LABELS = [[[2, 3]]]  # A box is two points of these kinds.


class Sam2:
    """A `Segmenter` for one video, which it takes image by image, in memory that does not grow."""

    def __init__(self, folder: Path | None = None) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise InstructMoveError(
                "SAM 2.1 needs torch and transformers; in the checkout, run: pip install '.[sam]'"
            )
        import torch
        from transformers import Sam2VideoInferenceSession

        self._device = device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = _load(folder).to(device)
        self._session = Sam2VideoInferenceSession(
            inference_device=device, inference_state_device=device, dtype=torch.float32
        )
        self._names: list[str] = []
        self._count = 0

    def __call__(self, color: Array, boxes: Mapping[str, Array]) -> dict[str, Array]:
        import torch

        session, side, size = self._session, self._model.config.image_size, color.shape[1::-1]
        for name, box in boxes.items():
            corners = torch.tensor((box + 0.5) * side / size, dtype=torch.float32)
            labels = torch.tensor(_BOX_LABELS)
            prompt = {"point_coords": corners[None, None], "point_labels": labels}
            number = len(self._names)
            session.add_point_inputs(session.obj_id_to_idx(number), self._count, prompt)
            session.obj_with_new_inputs.append(number)
            self._names.append(name)
        scaled = (cv2.resize(color, (side, side)) / np.float32(255) - _MEAN) / _STD
        frame = torch.from_numpy(scaled).permute(2, 0, 1)
        scores = self._model(session, frame_idx=self._count, frame=frame).pred_masks
        self._drop_old_frames()
        self._count += 1
        return {
            name: cv2.resize(score, size) > 0
            for name, score in zip(self._names, scores[:, 0].cpu().numpy(), strict=True)
        }

    def _drop_old_frames(self) -> None:
        """Drops the images and results that the model no longer looks back to."""
        config = self._model.config
        stale = self._count - max(config.num_maskmem, config.max_object_pointers_in_encoder)
        self._session.processed_frames.pop(self._count - 1, None)
        for outputs in self._session.output_dict_per_obj.values():
            outputs["non_cond_frame_outputs"].pop(stale, None)


def _load(folder: Path | None) -> Any:
    from safetensors import SafetensorError
    from transformers import Sam2VideoModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    source = str(folder or MODEL)
    unusable = InstructMoveError(
        f"cannot load SAM 2.1 from {source}; check the network, or give --masks-model "
        f"a folder with the config.json and model.safetensors of {MODEL}"
    )
    try:
        model, report = Sam2VideoModel.from_pretrained(
            source, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise unusable from error
    if report["missing_keys"]:  # Another model's weights load, and leave this one's random.
        raise unusable
    return model
