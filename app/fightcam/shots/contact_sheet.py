"""One self-contained HTML page: a timeline of the scores, and a picture of each shot."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape

from fightcam.overwriting import SIGNATURE
from fightcam.shots.listing import clock, clock_range
from fightcam.shots.ranking import Shot, Span, ranked

_STYLE = """
:root { color-scheme: light dark; --calm: #8896a6; --violent: #d9342b }
body { font: 15px/1.4 system-ui, sans-serif; margin: 1.5rem auto; max-width: 80rem; padding: 0 1rem }
h1 { font-size: 1.4rem; margin: 1.5rem 0 0; overflow-wrap: anywhere }
h2 { font-size: 1.1rem }
svg { display: block; width: 100%; height: 7rem; background: #8882 }
svg .column { fill: transparent }
svg a:hover .column, svg a:focus .column { fill: #8886 }
svg .score { fill: var(--calm) }
svg .violent { fill: var(--violent) }
line { stroke: currentColor; stroke-dasharray: 4 4; vector-effect: non-scaling-stroke; pointer-events: none }
.axis { display: flex; justify-content: space-between; font-size: .8rem }
.shots { display: grid; gap: .8rem; grid-template-columns: repeat(auto-fill, minmax(12rem, 1fr)) }
figure { margin: 0; border-top: 4px solid var(--calm); font-size: .85rem }
figure.violent { border-color: var(--violent) }
figure:target { outline: 3px solid Highlight }
img { display: block; width: 100%; aspect-ratio: 4 / 3; object-fit: contain; background: #000 }
"""
_AXIS_STEPS = 4


def contact_sheet(films: Mapping[str, Sequence[Shot]], threshold: float) -> str:
    """The page for films, by title. Each one's shots must be in time order and have thumbnails."""
    parts = (
        _film(title, shots, threshold, f"{index}-" * bool(index))
        for index, (title, shots) in enumerate(films.items())
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="{SIGNATURE}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Shots of {escape(next(iter(films))) if len(films) == 1 else f"{len(films)} videos"}</title>
<style>{_STYLE}</style>
{"".join(parts)}</html>
"""


def _film(title: str, shots: Sequence[Shot], threshold: float, prefix: str) -> str:
    """The HTML for one film. `prefix` keeps its ids apart from the other films'."""
    violent = [shot for shot in ranked(shots) if shot.violent]
    others = [shot for shot in shots if not shot.violent]
    return f"""<h1>{escape(title)}</h1>
<p>Violent shots: {len(violent)} of {len(shots)}. The dashed line is the threshold, {threshold:.2f}.
Select a bar to go to its shot.</p>
{_timeline(shots, threshold, prefix)}
{_section("Violent shots, highest score first", violent, prefix)}
{_section("Other shots, in time order", others, prefix)}
"""


def _timeline(shots: Sequence[Shot], threshold: float, prefix: str) -> str:
    length_s = shots[-1].end_s
    bars = "\n".join(
        f'<a href="#shot-{prefix}{shot.number}"><title>Shot {shot.number}: {shot.score:.2f}</title>'
        + _bar("column", Span(shot.start_s, shot.end_s), 1)
        + _bar("score", Span(shot.start_s, shot.end_s), min(shot.score, threshold))
        + "".join(_bar("violent", span, shot.score) for span in shot.violent_spans)
        + "</a>"
        for shot in shots
    )
    level = f"{100 * (1 - threshold):.1f}"
    ticks = "".join(f"<span>{clock(length_s * step / _AXIS_STEPS)}</span>" for step in range(_AXIS_STEPS + 1))
    return (
        f'<svg viewBox="0 0 {length_s:.3f} 100" preserveAspectRatio="none" aria-label="Score over time">\n'
        f'{bars}\n<line x2="{length_s:.3f}" y1="{level}" y2="{level}"/></svg>\n'
        f'<div class="axis">{ticks}</div>'
    )


def _bar(style: str, span: Span, height: float) -> str:
    return (
        f'<rect class="{style}" x="{span.start_s:.3f}" width="{span.end_s - span.start_s:.3f}" '
        f'y="{100 * (1 - height):.1f}" height="{100 * height:.1f}"/>'
    )


def _section(heading: str, shots: Sequence[Shot], prefix: str) -> str:
    figures = "\n".join(_figure(shot, prefix) for shot in shots)
    return f'<h2>{heading}</h2>\n<div class="shots">\n{figures}\n</div>' if shots else ""


def _figure(shot: Shot, prefix: str) -> str:
    whole = Span(shot.start_s, shot.end_s)
    parts = "".join(f"<br>violent {clock_range(span)}" for span in shot.violent_spans if span != whole)
    return (
        f'<figure id="shot-{prefix}{shot.number}" class="{"violent" if shot.violent else "calm"}">'
        f'<img alt="Key frame of shot {shot.number}" '
        f'src="data:image/jpeg;base64,{b64encode(shot.thumbnail).decode()}">'
        f"<figcaption><b>Shot {shot.number}, score {shot.score:.2f}</b><br>{clock_range(whole)}{parts}"
        "</figcaption></figure>"
    )
