import numpy as np
import pytest

from fightcam.training.export import save_model
from fightcam.training.phases.examples import load_examples
from fightcam.training.phases.fitting import PhaseRecipe, fit
from support import walkers
from support.video import write_video


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A table of phases for three scenes, each with a brawl and with two people who pass."""
    folder = tmp_path_factory.mktemp("drawn")
    rows = ["file,scene,phase,start_s,end_s"]
    for scene in range(3):
        write_video(folder / f"brawl{scene}.mp4", walkers.pictures(walkers.brawl, 7, seed=scene), 10)
        write_video(folder / f"pass{scene}.mp4", walkers.pictures(walkers.passing, 5, seed=scene), 10)
        rows += [
            f"brawl{scene}.mp4,{scene},{span}" for span in ("pre_fight,2.2,3", "fight,3,5", "post_fight,5,7")
        ]
        rows.append(f"pass{scene}.mp4,{scene},normal,0,5")
    (folder / "phases.csv").write_text("\n".join(rows))
    return folder / "phases.csv"


@pytest.fixture(scope="session")
def examples(drawn):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take longer than the work
        return load_examples(drawn)


@pytest.fixture(scope="session")
def model_path(examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "drawn.tflite"
    save_model(fit(examples, PhaseRecipe()).model, path)
    return path


@pytest.fixture(scope="session")
def caviar_xml():
    """Makes ground truth for a script of `support.walkers`. `situations` is (first frame, name) in order."""

    def make(name, script, frames, situations=(), context="fighting"):
        random, parts = np.random.default_rng(list(name.encode())), []
        for number in range(frames):
            people = "".join(
                f'<object id="{index + 4}"><box h="110" w="{40 + round(random.uniform(0, flail))}" '
                f'xc="{round(x * 1.2)}" yc="153"/></object>'
                for index, (x, _, flail) in enumerate(script(number / 25))
            )
            groups = [
                '<group id="0"><members>4,5</members><hypothesislist><hypothesis>'
                f"<context>{context}</context><situation>{situation}</situation>"
                "</hypothesis></hypothesislist></group>"
                for first, situation in situations
                if first <= number
            ]
            parts.append(
                f'<frame number="{number}"><objectlist>{people}</objectlist>'
                f"<grouplist>{''.join(groups[-1:])}</grouplist></frame>"
            )
        return f'<?xml version="1.0" encoding="UTF-8"?><dataset name="{name}">{"".join(parts)}</dataset>'

    return make
