// Switches between the views, and keeps the header and the banners up to date.

import { openEvent, showMediaAgain } from "./event.js";
import { openLearn } from "./learn.js";
import { openLive, showState } from "./live.js";
import { openOverview, showCameras } from "./overview.js";
import { byId, element, isStaff, poll, reporting, stateWords } from "./page.js";
import { showFaultOn } from "./picture.js";
import { api, followMasks, logOut } from "./requests.js";
import { openReview, reviewAddress } from "./review.js";
import { openSite } from "./site.js";
import { openTune } from "./tune.js";
import { isSoundOn, showUnanswered } from "./unanswered.js";

const VIEWS = { overview: openOverview, live: openLive, tune: openTune, review: openReview, learn: openLearn, site: openSite };
if (isStaff) for (const name of ["tune", "learn", "site"]) delete VIEWS[name];
const PRESSING = ["Fight", "Test alarm", "Disarmed", "Snoozed", "Needs attention", "Armed"];
const SILENT_MS = 2500;
const overviewLink = document.querySelector('nav a[href="#overview"]');
let leave = new AbortController();
let answeredAt = performance.now();
let shownView;

function showStatus(text, tone) {
  const pill = byId("status");
  if (pill.textContent !== text) Object.assign(pill, { textContent: text, className: `pill ${tone}` });
}

function showName(name) {
  byId("name").textContent = name;
  document.title = `${name} · fightcam`;
}

/** In Tune a banner would move the picture under the owner's finger, so there they are only on the picture. */
function showFaults(problems) {
  const banner = Object.assign(byId("faults"), { hidden: !problems.length || shownView === "tune" });
  if (banner.textContent !== problems.join("")) banner.replaceChildren(...problems.map((text) => element("li", {}, text)));
  for (const label of document.querySelectorAll(".columns .on-picture")) showFaultOn(label, problems);
}

async function refresh(view) {
  const { cameras, unanswered, masks, weak_passwords } = await api("cameras");
  showUnanswered(unanswered);
  Object.assign(byId("weak-password"), { hidden: !weak_passwords.length || view === "tune", textContent: weak_passwords.join(" ") });
  if (followMasks(masks)) showMediaAgain();
  const state = view === "overview" || (["review", "site"].includes(view) && cameras.length > 1) ? null : await api("state");
  answeredAt = performance.now();
  overviewLink.hidden = cameras.length < 2;
  const forgotten = cameras.filter((camera) => camera.left_disarmed).map(({ name }) => name);
  const textContent = `Disarmed, with no schedule to arm it again: ${forgotten.join(", ")}`;
  Object.assign(byId("left-disarmed"), { hidden: !forgotten.length, textContent });
  document.body.classList.toggle("fighting", state?.alerting ?? false);
  showName(state?.name ?? "All cameras");
  if (state) {
    showStatus(...stateWords(state));
    showFaults(state.problems);
    showState(state);
    return;
  }
  const having = (problem) => cameras.filter(({ problems }) => problems.includes(problem)).map(({ name }) => name);
  showStatus(...siteWords(cameras));
  showFaults([...new Set(cameras.flatMap(({ problems }) => problems))].map((one) => `${having(one).join(", ")}: ${one}`));
  showCameras(cameras);
}

/** The most pressing state among the cameras. One that only some have says how many. */
function siteWords(cameras) {
  const all = cameras.map(stateWords);
  const [words, tone] = all.sort(([a], [b]) => PRESSING.indexOf(a) - PRESSING.indexOf(b))[0];
  const sharing = all.filter((one) => one[0] === words).length;
  if (tone !== "warn" || sharing === all.length) return [words, tone];
  return [`${sharing} of ${all.length} ${sharing > 1 ? words.replace("Needs", "Need") : words}`.toLowerCase(), tone];
}

function showSilence() {
  document.body.classList.remove("fighting");
  showStatus("No connection", "bad");
  showFaults([]);
  showState(null);
  showCameras(null);
}

function route() {
  const [wanted, detail] = location.hash.slice(1).split("/");
  const first = overviewLink.hidden ? "live" : "overview";
  const view = wanted === "event" ? "review" : Object.hasOwn(VIEWS, wanted) ? wanted : first;
  const fromList = shownView === "review";
  if (view !== shownView) scrollTo(0, 0);
  shownView = view;
  for (const name of Object.keys(VIEWS)) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav a[href="#${name}"]`).ariaCurrent = name === view;
  }
  leave.abort();
  leave = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  VIEWS[view](leave.signal, wanted === "event" ? undefined : (detail ?? ""));
  if (wanted === "event") {
    openEvent(leave.signal, detail, () => (fromList ? history.back() : location.replace(reviewAddress())));
  }
  poll(leave.signal, view === "live" ? 500 : 1000, () => refresh(view), showSilence, isSoundOn);
  poll(leave.signal, 200, () => void (performance.now() - answeredAt > SILENT_MS && showSilence()));
}

history.scrollRestoration = "manual";
byId("logout").onclick = reporting(logOut);
addEventListener("hashchange", route);
route();
