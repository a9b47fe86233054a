"""The published network's name and dimensions."""

REPOSITORY = "microsoft/xclip-base-patch32"
MAX_FRAMES = 8
"""The number of frames that the network was trained on. Fewer are spread over their positions."""

SIDE = 224
PATCH = 32
"""The network cuts each picture into squares of this many pixels."""

GRID = SIDE // PATCH
TOKEN_WIDTH = 768
VIDEO_WIDTH = 512
