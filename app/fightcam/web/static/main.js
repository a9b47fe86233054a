// Switches between the views, and keeps the header up to date.

import { openLive, showState } from "./live.js";
import { openOverview, showCameras } from "./overview.js";
import { api, byId, poll, reporting, stateWords } from "./page.js";
import { openEvent, openReview } from "./review.js";
import { openTune } from "./tune.js";

const VIEWS = { overview: openOverview, live: openLive, tune: openTune, review: openReview };
const overviewLink = document.querySelector('nav a[href="#overview"]');
let leave = new AbortController();

function showStatus(text, tone) {
  const pill = byId("status");
  if (pill.textContent !== text) Object.assign(pill, { textContent: text, className: `pill ${tone}` });
}

function showName(name) {
  byId("name").textContent = name;
  document.title = `${name} · fightcam`;
}

async function refresh(view) {
  const { cameras } = await api("cameras");
  overviewLink.hidden = cameras.length < 2;
  const forgotten = cameras.filter((camera) => camera.left_disarmed).map(({ name }) => name);
  const textContent = `Disarmed, with no schedule to arm it again: ${forgotten.join(", ")}`;
  Object.assign(byId("left-disarmed"), { hidden: !forgotten.length, textContent });
  if (view === "overview" || (view === "review" && cameras.length > 1)) {
    const words = cameras.map(stateWords);
    showName("All cameras");
    document.body.classList.remove("fighting");
    showStatus(...(words.find(([, tone]) => tone === "bad") ?? words.find(([, tone]) => tone === "warn") ?? words[0]));
    showCameras(cameras);
    return;
  }
  const state = await api("state");
  showName(state.name);
  document.body.classList.toggle("fighting", state.alerting);
  showStatus(...stateWords(state));
  showState(state);
}

function route() {
  const [wanted, eventId] = location.hash.slice(1).split("/");
  const first = overviewLink.hidden ? "live" : "overview";
  const view = wanted === "event" ? "review" : Object.hasOwn(VIEWS, wanted) ? wanted : first;
  for (const name of Object.keys(VIEWS)) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === view;
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  leave.abort();
  leave = new AbortController();
  VIEWS[view](leave.signal);
  if (wanted === "event") reporting(openEvent)(eventId);
  poll(leave.signal, { live: 500, overview: 1000 }[view] ?? 2000, () => refresh(view), () => {
    document.body.classList.remove("fighting");
    showStatus("No connection", "bad");
    showState(null);
    showCameras(null);
  });
}

byId("logout").onclick = reporting(async () => {
  await api("logout", "POST");
  location.reload();
});
addEventListener("hashchange", route);
route();
