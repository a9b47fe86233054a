// Switches between the views, and keeps the header up to date.

import { openLive, showState } from "./live.js";
import { api, byId, poll, reporting } from "./page.js";
import { openReview } from "./review.js";
import { openTune } from "./tune.js";

const VIEWS = { live: openLive, tune: openTune, review: openReview };
let leave = new AbortController();

function showStatus(text, tone) {
  const pill = byId("status");
  if (pill.textContent !== text) Object.assign(pill, { textContent: text, className: `pill ${tone}` });
}

async function refresh() {
  const state = await api("state");
  byId("name").textContent = state.name;
  document.title = `${state.name} · fightcam`;
  document.body.classList.toggle("fighting", state.alerting);
  if (state.alerting) showStatus(state.testing ? "Test alarm" : "Fight", "bad");
  else if (!state.armed) showStatus("Disarmed", "warn");
  else if (state.problems.length) showStatus("Needs attention", "warn");
  else showStatus("Armed", "good");
  showState(state);
}

function route() {
  const wanted = location.hash.slice(1);
  const view = Object.hasOwn(VIEWS, wanted) ? wanted : "live";
  for (const name of Object.keys(VIEWS)) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === view;
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  leave.abort();
  leave = new AbortController();
  VIEWS[view](leave.signal);
  poll(leave.signal, view === "live" ? 500 : 2000, refresh, () => {
    document.body.classList.remove("fighting");
    showStatus("No connection", "bad");
    showState(null);
  });
}

byId("logout").onclick = reporting(async () => {
  await api("logout", "POST");
  location.reload();
});
addEventListener("hashchange", route);
route();
