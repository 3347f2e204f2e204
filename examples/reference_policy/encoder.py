"""The frozen vision-language encoder."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from examples.reference_policy.height_map import Array

MODEL = "google/siglip-base-patch16-224"
WIDTH = 768

_SIDE = 144  # Pixels. The crops are smaller still, and 224 would take 2.4 times as long.
_MAX_WORDS = 80
_FILE = "words.safetensors"


class Encoder:
    """Embeds crops and single words as unit vectors. A folder of weights has some words ready."""

    def __init__(self, folder: Path | None = None) -> None:
        self._model = AutoModel.from_pretrained(MODEL).eval()
        self._tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self._words: dict[str, Tensor] = load_file(folder / _FILE) if folder else {}

    def save(self, folder: Path) -> None:
        """Keeps the words so far, since each takes almost as long as a crop."""
        save_file(self._words, folder / _FILE)

    @torch.no_grad()
    def crops(self, crops: Sequence[Array]) -> Tensor:
        resized = [
            cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for crop in crops
        ]
        pixels = torch.from_numpy(np.stack(resized)).permute(0, 3, 1, 2) / 127.5 - 1
        output = self._model.vision_model(pixel_values=pixels, interpolate_pos_encoding=True)
        return torch.nn.functional.normalize(output.pooler_output)

    def words(self, sentence: str) -> Tensor:
        """A row for each word, after one that stands for no word."""
        return torch.stack([self._word(word) for word in ["", *sentence.split()[:_MAX_WORDS]]])

    @torch.no_grad()
    def _word(self, word: str) -> Tensor:
        word = word.lower().strip(".,;:!?")
        if word not in self._words:
            tokens = self._tokenizer(
                [f"a photo of a {word}"], padding="max_length", truncation=True, return_tensors="pt"
            )
            output = self._model.text_model(input_ids=tokens.input_ids)
            self._words[word] = torch.nn.functional.normalize(output.pooler_output)[0]
        return self._words[word]
