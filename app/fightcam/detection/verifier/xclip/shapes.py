"""The published network's name and dimensions."""

REPOSITORY = "microsoft/xclip-base-patch32"
MOST_FRAMES = 8
"""It was trained on this many. Fewer frames are spread evenly over their positions."""

SIDE = 224
PATCH = 32
"""The network cuts each picture into squares of this many pixels."""

GRID = SIDE // PATCH
TOKEN_WIDTH = 768
VIDEO_WIDTH = 512
