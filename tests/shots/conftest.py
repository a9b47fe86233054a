import pytest

from fightcam.training.dataset import load_clips
from fightcam.training.shots.samples import load_samples
from support.film import shot
from support.video import write_video


@pytest.fixture(scope="package", autouse=True)
def _one_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="package")
def labelled_folder(tmp_path_factory):
    """Six drawn clips of each label, and a clips.csv that deals them into two sets."""
    folder = tmp_path_factory.mktemp("drawn")
    lines = ["file,label,set,scene"]
    for seed in range(12):
        label = "fight" if seed % 2 else "normal"
        write_video(folder / f"{seed}.mp4", shot(seed, 30, violent=label == "fight"))
        lines.append(f"{seed}.mp4,{label},{'north' if seed < 6 else 'south'},scene-{seed}")
    (folder / "clips.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="package")
def samples(labelled_folder, _one_process):
    return load_samples(load_clips(labelled_folder))
