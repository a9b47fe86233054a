// The Review view: stored events, and marking them.

import { api, byId, count, duration, element, poll, reporting } from "./page.js";
import { drawTrace } from "./trace.js";

const MARKS = { fight: ["Fight", "bad"], false_alarm: ["False alarm", "good"] };
const TRACE_STEPS = 200;

/** The events on the page and their cards, by id. */
const listed = new Map();
/** The event in the dialog. */
let opened = null;
/** Rises whenever the list starts again, so that late answers are dropped. */
let listing = 0;

export function openReview(signal) {
  clear();
  poll(signal, 4000, refresh, (error) => (byId("review-note").textContent = error.message));
}

export const openEvent = (id) => showEvent(encodeURIComponent(id), true);

function clear() {
  listing++;
  listed.clear();
  byId("events").replaceChildren();
}

async function refresh() {
  await fetchEvents();
  if (opened && !opened.clip) await showEvent(opened.id);
}

async function fetchEvents(before = "") {
  const asked = listing;
  const page = await api(`events?show=${byId("filter").value}&before=${before}`);
  if (asked !== listing) return;
  if (!listed.size || before) byId("older").hidden = !page.more;
  page.events.forEach(list);
  byId("export").disabled = !page.marked_clips;
  byId("export").textContent = `Export ${page.marked_clips ? count(page.marked_clips, "marked clip") : "marked clips"}`;
  byId("review-note").textContent = [
    listed.size ? "" : "There are no events here yet.",
    page.recording ? "" : "Snapshots and clips are not recorded. Set evidence.enabled: true in the YAML file for that.",
    page.recording && listed.size ? "Open an event to mark it. Clips marked as fights are kept, and marked clips can train a model." : "",
  ].join(" ");
}

function list(event) {
  const known = listed.get(event.id);
  if (JSON.stringify(known?.event) === JSON.stringify(event)) return;
  const item = card(event);
  if (known) known.item.replaceWith(item);
  else byId("events").insertBefore(item, newestBelow(event.number)?.item ?? null);
  listed.set(event.id, { event, item });
}

const newestFirst = () => [...listed.values()].sort((a, b) => b.event.number - a.event.number);
const newestBelow = (number) => newestFirst().find(({ event }) => event.number < number);
const when = (event) => new Date(event.time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function facts(event) {
  return [
    event.camera,
    !event.test && `Score ${event.score.toFixed(2)}`,
    event.ended ? (event.duration_s === null ? "interrupted" : duration(event.duration_s)) : "going on",
    event.zone,
    event.acknowledged && `acknowledged at ${new Date(event.acknowledged).toLocaleTimeString()}`,
    event.simulated && "simulated",
    !event.clock_synced && "clock not synchronised",
  ].filter(Boolean).join(" · ");
}

function card(event) {
  const [mark, tone] = event.test ? ["Test", "zone"] : (MARKS[event.label] ?? ["Not marked", ""]);
  const thumbnail = event.snapshot
    ? element("img", { className: "thumbnail", loading: "lazy", alt: "", src: `api/events/${event.id}/snapshot` })
    : element("span", { className: "thumbnail hint" }, "No picture");
  const summary = element(
    "span",
    { className: "summary" },
    element("span", {}, when(event)),
    element("span", { className: "hint" }, facts(event)),
    element("span", { className: `pill ${tone}` }, mark),
  );
  const open = reporting(() => showEvent(event.id, true));
  return element("li", {}, element("button", { onclick: open }, thumbnail, summary));
}

async function showEvent(id, opening = false) {
  const event = await api(`events/${id}`);
  if (!opening && opened?.id !== id) return;
  if (opening || opened.clip !== event.clip || opened.snapshot !== event.snapshot) {
    byId("event-media").replaceChildren(...media(event));
  }
  opened = event;
  byId("event-title").textContent = when(event);
  byId("event-facts").textContent = facts(event);
  byId("marks").hidden = event.test;
  byId("event-trace").hidden = event.trace.length < 2;
  showMark();
  if (opening) byId("event").showModal();
  if (event.trace.length >= 2) showTrace(event);
}

function media({ id, clip, snapshot }) {
  const picture = `api/events/${id}/snapshot`;
  if (!clip) return snapshot ? [element("img", { src: picture, alt: "The moment of the alert" })] : [];
  const poster = snapshot ? { poster: picture } : {};
  return [element("video", { ...poster, src: `api/events/${id}/clip`, controls: true, playsInline: true })];
}

function showTrace({ trace, threshold }) {
  const [first, last] = [trace[0][0], trace.at(-1)[0]];
  const scores = Array.from({ length: TRACE_STEPS + 1 }, () => null);
  const step = (time) => Math.round(((time - first) / (last - first)) * TRACE_STEPS);
  trace.slice(1).forEach(([time, score], index) => {
    const [from, before] = [step(trace[index][0]), trace[index][1]];
    for (let at = from; at <= step(time); at++) {
      const between = before + (score - before) * ((at - from + 1) / (step(time) - from + 1));
      scores[at] = Math.max(scores[at] ?? 0, between);
    }
  });
  drawTrace(byId("event-trace"), {
    scores,
    threshold,
    labels: [`${duration(-first)} before the alert`, `${duration(last)} after`],
    alerts: [-first / (last - first)],
  });
}

function showMark() {
  for (const button of byId("marks").children) button.ariaPressed = button.dataset.mark === opened?.label;
}

for (const button of byId("marks").children) {
  button.onclick = reporting(async () => {
    const label = opened.label === button.dataset.mark ? null : button.dataset.mark;
    const event = await api(`events/${opened.id}/label`, "PUT", { label });
    if (opened?.id === event.id) opened.label = event.label;
    showMark();
    list(event);
    await fetchEvents();
  });
}
byId("event").onclose = () => {
  opened = null;
  byId("event-media").replaceChildren();
};
byId("filter").onchange = reporting(() => {
  clear();
  return fetchEvents();
});
byId("older").onclick = reporting(() => fetchEvents(newestFirst().at(-1).event.number));
byId("export").onclick = () => element("a", { href: "api/export", download: "" }).click();
