"""Stores what the original X-CLIP makes of the tests' pictures, to hold the converted network to it.

pip install torch transformers
python scripts/models/reference_embedding.py
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import XCLIPModel

from fightcam.detection.verifier.xclip.download import REVISION
from fightcam.detection.verifier.xclip.shapes import MAX_FRAMES, REPOSITORY
from fightcam.frames import Floats, Image

TESTS = Path(__file__).parents[2] / "tests"
sys.path.insert(0, str(TESTS))


def embed(pictures: Image) -> Floats:
    model = XCLIPModel.from_pretrained(REPOSITORY, revision=REVISION).eval()
    for layer in model.vision_model.encoder.layers:
        layer.num_frames = len(pictures)
    rgb = (pictures[..., ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    pixels = torch.tensor(rgb, dtype=torch.float32).permute(0, 3, 1, 2)
    with torch.no_grad():
        model.mit.position_embedding.data = model.mit.position_embedding[:, :: MAX_FRAMES // len(pictures)]
        classes = model.vision_model(pixel_values=pixels).pooler_output
        video = model.mit(model.visual_projection(classes)[None])[1]
    return np.concatenate([classes.mean(0).numpy(), classes.numpy().std(0), video[0].numpy()])


def main() -> None:
    from support.footage import reference_pictures

    embeddings = {
        str(frames): np.array([embed(pictures) for pictures in reference_pictures(frames)], np.float16)
        for frames in (4, 8)
    }
    np.savez(TESTS / "verifier/original.npz", allow_pickle=False, **embeddings)


if __name__ == "__main__":
    main()
