"""Writes models/prompts.npz: what the text half of X-CLIP makes of a few descriptions of fights and of calm.

Needs `pip install torch transformers`, and downloads 790 MB from huggingface.co.
"""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, XCLIPModel

from fightcam.detection.verifier.xclip.download import REVISION
from fightcam.detection.verifier.xclip.shapes import REPOSITORY

TEXTS = {
    "fight": """people fighting, a street fight, punching person (boxing), wrestling, slapping, headbutting,
        drop kicking, side kick, a person kicking another person, a person pushing another person,
        a violent brawl, two men punching each other, a man beating another man,
        a group of people attacking someone, people shoving and grabbing each other""",
    "normal": """people walking, people standing and talking, a person falling down,
        a person lying on the floor, a crowd running, jogging, dancing, exercising, hugging, shaking hands,
        waving, playing sport, traffic in a street, an empty room, shopping, playing music, children playing,
        a person sitting down, trees in the wind, rain, cleaning floor, playing pool, a crowd of people,
        riding a bike, a person working, drinking in a bar, doing push ups, stretching, carrying something,
        security camera footage""",
}


def main() -> None:
    model = XCLIPModel.from_pretrained(REPOSITORY, revision=REVISION).eval()
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY, revision=REVISION)
    arrays = {}
    for label, texts in TEXTS.items():
        tokens = tokenizer([text.strip() for text in texts.split(",")], padding=True, return_tensors="pt")
        with torch.no_grad():
            embeddings = model.text_projection(model.text_model(**tokens).pooler_output)
        arrays[label] = torch.nn.functional.normalize(embeddings).numpy().astype(np.float16)
    np.savez(Path(__file__).parents[2] / "models/prompts.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
