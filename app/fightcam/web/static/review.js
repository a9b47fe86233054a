// The Review view: finding stored events. The filters are part of the page's address.

import { facts, when } from "./event.js";
import { byId, count, element, isStaff, poll, reporting } from "./page.js";
import { api, pictureAddress } from "./requests.js";

const MARKS = { fight: ["Fight", "bad"], false_alarm: ["False alarm", "good"] };
const PAGE = 24;
const form = byId("filters");

/** As in the address. Null until the first listing. */
let filters = null;
/** The list holds every match from `before` down to `down_to`, by their numbers. */
let span = {};
let listed = [];
let most = Infinity;
let days = new Map();
/** Rises with each question, so that late answers are dropped. */
let asked = 0;
/** By what they show. */
let items = new Map();

export const reviewAddress = () => (filters ? `#review/${filters}` : "#review");

/** Without `wanted`, as under an event's dialog, the list stays as it is. */
export function openReview(signal, wanted = filters ?? "") {
  if (wanted !== filters) {
    [filters, span, listed] = [wanted, {}, []];
    showFilters(null);
  }
  let newest;
  poll(signal, 4000, async () => {
    await Promise.all([fetchEvents(), isStaff || fetchWaitingMarks()]);
    if (newest !== (newest = listed[0]?.id ?? null)) await fetchCalendar();
  }, (error) => Object.assign(byId("review-note"), { textContent: error.message, className: "problem" }));
}

function query(more = {}) {
  const { day, time, ...rest } = Object.fromEntries(new URLSearchParams(filters));
  return new URLSearchParams({ ...rest, until: day ? [day, time].filter(Boolean).join("T") : "", ...more });
}

async function fetchEvents() {
  const turn = ++asked;
  const page = await api(`events?${query(span)}`);
  if (turn !== asked) return;
  [listed, most, span.down_to] = [page.events, page.most, page.events.at(-1)?.number ?? ""];
  showList();
  byId("older").hidden = !page.more;
  byId("export").disabled = !page.marked_clips;
  byId("export").textContent = `Export ${page.marked_clips ? count(page.marked_clips, "marked clip") : "marked clips"}`;
  const textContent = [
    listed.length ? "" : filters ? "There are no events that match." : "There are no events here yet.",
    span.before ? "Newer events are not listed. Tap Review to return to them." : "",
    page.recording ? "" : "Snapshots and clips are not recorded. Set evidence.enabled: true in the YAML file for that.",
  ].join(" ").trim();
  Object.assign(byId("review-note"), { textContent, className: "hint" });
}

async function fetchWaitingMarks() {
  const waiting = (await api("learning/waiting")).cameras.filter(([, marks]) => marks);
  const words = waiting.map(([name, marks]) => `${name} can learn from ${count(marks, "new mark")}`);
  if (byId("marks-waiting").textContent === words.join("")) return;
  const link = ([name], index) => element("li", {}, element("a", { href: `?camera=${name}#learn` }, words[index]));
  byId("marks-waiting").replaceChildren(...waiting.map(link));
}

async function fetchOlder() {
  const { events } = await api(`events?${query({ before: span.down_to })}`);
  const full = listed.length + PAGE > most;
  span = full ? { before: span.down_to } : { ...span, down_to: events.at(-1)?.number ?? span.down_to };
  await fetchEvents();
  if (full) scrollTo(0, 0);
}

async function fetchCalendar() {
  const wanted = filters;
  const calendar = await api(`calendar?${query()}`);
  if (wanted !== filters) return;
  days = new Map(calendar.days);
  const chosen = new URLSearchParams(filters);
  const plain = (names) => names.map((name) => [name, name]);
  fill("day", "Latest", calendar.days.map(([day, number]) => [day, `${dayName(day)} (${number})`]), chosen);
  fill("source", "All", plain(calendar.cameras), chosen);
  fill("zone", "All", plain(calendar.zones), chosen);
  showFilters(document.activeElement);
  showList();
}

/** `inUse` is a control that is left alone. */
function showFilters(inUse) {
  const chosen = new URLSearchParams(filters);
  for (const control of form.elements) {
    if (control.name && control !== inUse) control.value = chosen.get(control.name) ?? "";
  }
  form.elements.time.disabled = !chosen.has("day");
}

function fill(name, none, options, chosen) {
  const value = chosen.get(name) ?? "";
  const all = [["", none], ...options];
  if (!all.some(([known]) => known === value)) all.push([value, value]);
  form.elements[name].replaceChildren(...all.map(([known, text]) => new Option(text, known, false, known === value)));
}

const dayName = (day) => new Date(`${day}T12:00Z`).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });

/** Items that have not changed stay in place, with their pictures and the keyboard's focus. */
function showList() {
  const wanted = new Map();
  const keep = (key, make) => wanted.set(key, items.has(key) && !items.get(key).lacksPicture ? items.get(key) : make());
  listed.forEach((event, index) => {
    const day = event.time.slice(0, 10);
    const heading = [dayName(day), days.has(day) && count(days.get(day), "event")].filter(Boolean).join(" · ");
    if (day !== listed[index - 1]?.time.slice(0, 10)) {
      keep(heading + event.id, () => element("li", { className: "day" }, element("h2", {}, heading)));
    }
    keep(JSON.stringify(event), () => card(event));
  });
  for (const [key, item] of items) if (wanted.get(key) !== item) item.remove();
  const list = byId("events");
  [...wanted.values()].forEach((item, index) => list.children[index] === item || list.insertBefore(item, list.children[index] ?? null));
  items = wanted;
}

function card(event) {
  const [mark, tone] = event.test ? ["Test", "zone"] : (MARKS[event.label] ?? ["Not marked", ""]);
  const blank = element("span", { className: "thumbnail hint" }, "No picture");
  const onerror = ({ target }) => {
    target.replaceWith(blank);
    item.lacksPicture = true; // so the next listing tries again
  };
  const src = pictureAddress(`api/events/${event.id}/snapshot`);
  const summary = element(
    "span",
    { className: "summary" },
    element("span", {}, when(event.time)),
    element("span", { className: "hint" }, facts(event)),
    element("span", { className: `pill ${tone}` }, mark),
  );
  const thumbnail = event.snapshot ? element("img", { className: "thumbnail", loading: "lazy", alt: "", src, onerror }) : blank;
  const onclick = () => (location.hash = `event/${event.id}`);
  const item = element("li", {}, element("button", { onclick }, thumbnail, summary));
  return item;
}

form.onchange = () => {
  const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  if (!chosen.has("day")) chosen.delete("time");
  location.hash = `review/${chosen}`;
};
form.onsubmit = (event) => event.preventDefault();
document.querySelector('nav a[href="#review"]').onclick = reporting(() => {
  span = {};
  if (location.hash === "#review") return fetchEvents();
});
byId("older").onclick = reporting(fetchOlder);
byId("export").onclick = reporting(async () => {
  await api("export/check");
  element("a", { href: "api/export", download: "" }).click();
});
