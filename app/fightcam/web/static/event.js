// One event's dialog: its clip and scores, marking it, handing it over and deleting it.

import { byId, confirmed, duration, element, isStaff, poll, reporting, toast } from "./page.js";
import { prepared } from "./prepared.js";
import { api, pictureAddress } from "./requests.js";
import { drawTrace } from "./trace.js";

const CLIPS = {
  recording: "still recording",
  expired: "clip expired",
  deleted: "pictures deleted",
  missing: "clip missing",
  none: "no clip",
};
const TRACE_STEPS = 200;
const dialog = byId("event");

let opened = null;
let onLeave;
/** They end what is being prepared: for the player, and for the dialog as a whole. */
let playing = new AbortController();
let visit;

/** The site's own time, as the camera gives it, wherever this phone is. */
export function when(time, plusS = 0, dateStyle = "medium") {
  const asIfUtc = new Date(Date.parse(`${time.replace(/[+-][\d:]+$/, "")}Z`) + 1000 * plusS);
  return asIfUtc.toLocaleString([], { ...(dateStyle && { dateStyle }), timeStyle: "medium", timeZone: "UTC" });
}

export function facts(event) {
  return [
    event.camera,
    event.found ? "found on the disk" : !event.test && `Score ${event.score.toFixed(2)}`,
    event.ended ? (event.duration_s === null ? "interrupted" : duration(event.duration_s)) : "going on",
    event.zone,
    CLIPS[event.clip],
    event.cut && `clip cut short: ${event.cut}`,
    event.acknowledged && `acknowledged at ${when(event.acknowledged, 0, null)}`,
    event.simulated && "simulated",
    !event.clock_synced && "clock not synchronised",
  ].filter(Boolean).join(" · ");
}

/** Shows it until `signal` aborts. `leave` is called when the owner closes it, or it is gone. */
export function openEvent(signal, id, leave) {
  [onLeave, visit] = [leave, signal];
  signal.onabort = () => {
    [opened, onLeave] = [null, null];
    playing.abort();
    byId("event-media").replaceChildren();
    dialog.close();
  };
  poll(signal, 3000, async () => {
    const event = await api(`events/${encodeURIComponent(id)}`);
    if (!signal.aborted) show(event);
  }, (error) => {
    toast(error.message, "bad");
    if (error.status === 404) close();
  });
}

function close() {
  const leave = onLeave;
  onLeave = null;
  leave?.();
}

/** After the masks have changed. */
export function showMediaAgain() {
  if (opened) showMedia(opened);
}

function showMedia(event) {
  playing.abort();
  playing = new AbortController();
  byId("event-state").textContent = "";
  byId("event-media").replaceChildren(...media(event));
}

function show(event) {
  const isSame = opened?.clip === event.clip && opened.snapshot === event.snapshot;
  if (!isSame || byId("event-now") || playing.signal.aborted) showMedia(event);
  const isNew = opened === null;
  opened = event;
  byId("event-title").textContent = when(event.time);
  byId("event-facts").textContent = facts(event);
  byId("event-acknowledge").hidden = Boolean(event.acknowledged || event.label);
  byId("marks").hidden = event.test;
  for (const button of byId("marks").children) {
    if (button.dataset.mark) button.ariaPressed = button.dataset.mark === event.label;
    button.disabled = button.dataset.mark ? isStaff && event.label === "fight" && !button.matches("[aria-pressed=true]") : event.label === null;
  }
  byId("downloads").firstElementChild.disabled = event.clip !== "kept";
  byId("delete-pictures").disabled = event.clip !== "kept" && !event.snapshot;
  byId("event-trace").hidden = event.trace.length < 2;
  if (isNew) dialog.showModal();
  if (event.trace.length >= 2) showTrace(event);
}

/** The camera's view now, for an alert that has no picture of its own and awaits an answer. */
function viewNow(camera) {
  const src = `api/thumbnail?camera=${camera}&at=${Date.now()}`;
  const figure = byId("event-now") ?? element("figure", { id: "event-now" }, element("img", { alt: "Live picture" }));
  if (figure.children.length < 2) figure.append(element("figcaption", { className: "hint" }, `${camera} now`));
  Object.assign(figure.firstChild, { src, onload: () => (figure.hidden = false), onerror: () => (figure.hidden = true) });
  return figure;
}

function media({ id, camera, begins, clip, snapshot, unanswered }) {
  const picture = pictureAddress(`api/events/${id}/snapshot`);
  if (clip !== "kept" && snapshot) return [element("img", { src: picture, alt: "The moment of the alert" })];
  if (clip !== "kept") return unanswered ? [viewNow(camera)] : [];
  const poster = snapshot ? { poster: picture } : {};
  const video = element("video", { ...poster, controls: true, playsInline: true });
  video.onerror = () => (byId("event-state").textContent = "This browser could not play the clip. Try downloading it.");
  play(video, id, playing);
  // A text track, unlike an element over the video, also shows in full screen.
  const track = Object.assign(video.addTextTrack("captions", "Camera and time"), { mode: "showing" });
  video.onloadedmetadata = () => {
    for (let at = -Number(/\.\d+/.exec(begins)?.[0] ?? 0); at <= video.duration; at++) {
      const text = `${camera}  ${when(begins, at + 0.001)}`;
      track.addCue(Object.assign(new VTTCue(Math.max(at, 0), at + 1, text), { line: 0 }));
    }
  };
  return [video];
}

/** A clip that lacks a mask, or that browsers cannot play, is first encoded by the camera. */
async function play(video, id, control) {
  const { signal } = control;
  const say = (text) => signal.aborted || (byId("event-state").textContent = text);
  try {
    if ((await api(`events/${id}/playback`)).as_stored) return void (signal.aborted || (video.src = `api/events/${id}/clip`));
    const { address } = await prepared(`api/events/${id}/clip`, signal, (words) => say(`Preparing the clip: ${words}`));
    signal.onabort = () => URL.revokeObjectURL(address);
    video.src = address;
    say("");
  } catch (error) {
    say(error.message);
    if (!error.status) control.abort(); // the network was cut, so the next answer starts it again
  }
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

async function acknowledge() {
  const { id } = opened;
  await api(`events/${id}/acknowledge`, "POST");
  const event = await api(`events/${id}`);
  if (opened?.id === id) show(event);
}

async function mark(label) {
  const path = `events/${opened.id}/label`;
  let answer = await api(path, "PUT", { label });
  if (answer.confirm) {
    if (!(await confirmed("Lose this clip?", answer.confirm, "Change the mark"))) return;
    answer = await api(path, "PUT", { label, confirmed: true });
  }
  if (opened?.id === answer.id) show(answer);
}

/** It has a line of its own, and ends with the dialog. */
async function download(button) {
  const control = new AbortController();
  const words = element("span", { className: "hint" });
  const line = element("li", { className: "row" }, words, element("button", { onclick: () => control.abort() }, "Cancel"));
  visit.addEventListener("abort", () => control.abort());
  byId("downloading").append(line);
  button.ariaBusy = true;
  try {
    const path = `api/events/${opened.id}/${button.dataset.download}`;
    const { address, name } = await prepared(path, control.signal, (state) => (words.textContent = `${button.textContent}: ${state}`));
    element("a", { href: address, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60000);
  } catch (error) {
    if (!control.signal.aborted) throw error;
  } finally {
    line.remove();
    button.ariaBusy = null;
  }
}

async function remove(onlyPictures) {
  const { id } = opened;
  const [title, text] = onlyPictures
    ? ["Delete its pictures?", "The clip and the snapshot go for good. The event stays in the list."]
    : ["Delete this event?", "It goes for good, with its clip and snapshot and what was learnt from it."];
  if (!(await confirmed(title, text, "Delete"))) return;
  await api(`events/${id}${onlyPictures ? "/pictures" : ""}`, "DELETE");
  if (onlyPictures) show(await api(`events/${id}`));
  else close();
}

for (const button of byId("marks").children) button.onclick = reporting(() => mark(button.dataset.mark || null));
for (const button of byId("downloads").children) button.onclick = reporting(() => button.ariaBusy || download(button));
byId("event-acknowledge").onclick = reporting(acknowledge);
byId("delete-pictures").onclick = reporting(() => remove(true));
byId("delete-event").onclick = reporting(() => remove(false));
dialog.onclose = () => dialog.open || opened === null || close();
