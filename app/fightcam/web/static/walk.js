// The walk test on the Live view: its map over the picture, and what that says in words.

import { byId, count, element, poll, reporting } from "./page.js";
import { api } from "./requests.js";

const TONES = { small: "warn", large: "good", alert: "bad" };
let isOn = false;
/** A test that ended before this page was opened is not laid over the picture. */
let isShown = false;

export function followWalkTest(signal) {
  poll(signal, 1000, async () => {
    show(await api("walk-test"));
    return isOn ? 0 : 5000;
  });
}

function show({ on, alerts, map }) {
  [isOn, isShown] = [on, isShown || on];
  const cells = map.flat();
  const cell = (seen) => element("span", seen ? { className: TONES[seen] } : {});
  byId("walk").textContent = on ? "End the walk test" : "Start the walk test";
  byId("walk-hide").hidden = on || !isShown;
  byId("walk-map").hidden = !isShown;
  byId("walk-map").style.grid = `repeat(${map.length}, 1fr) / repeat(${map[0].length}, 1fr)`;
  byId("walk-map").replaceChildren(...(isShown ? cells.map(cell) : []));
  const share = (...kinds) => `${Math.round((100 * cells.filter((seen) => kinds.includes(seen)).length) / cells.length)}% of the picture`;
  const notes = [
    ["good", `Green: people were large enough, in ${share("large", "alert")}.`],
    ["warn", `Yellow: too small, in ${share("small")}. A zone there, or a closer camera, helps.`],
    ["bad", `Red: it would have raised ${count(alerts, "alert")}.`],
  ].filter(() => isShown);
  if (byId("walk-result").textContent === notes.map(([, words]) => words).join("")) return;
  byId("walk-result").replaceChildren(...notes.map(([className, words]) => element("li", { className }, words)));
}

byId("walk").onclick = reporting(async () => show(await api("walk-test", isOn ? "DELETE" : "POST")));
byId("walk-hide").onclick = reporting(async () => {
  isShown = false;
  show(await api("walk-test"));
});
