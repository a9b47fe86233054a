// What both cards of the Learn view show: rows of figures, and peaks that need the owner's eye.

import { when } from "./event.js";
import { element } from "./page.js";
import { suggestIgnore } from "./tune.js";

export const tableRow = (cells, className = "") => element("tr", { className }, ...cells.map((cell) => element("td", {}, String(cell))));

/** Without `words` the box is hidden. `place` is where the alarms cluster, if they do. */
export function showUncured(box, words, place, peaks) {
  const link = ({ event_id, time, score }) =>
    element("li", {}, element(event_id ? "a" : "span", event_id ? { href: `#event/${event_id}` } : {}, `${when(time)}, score ${score.toFixed(2)}`));
  const suggestion = element("button", { onclick: () => suggestIgnore(place) }, "They cluster: try an ignore area");
  box.hidden = !words;
  box.replaceChildren(element("p", {}, words || ""), element("ul", { className: "plain" }, ...peaks.map(link)), ...(place ? [suggestion] : []));
}
