// The Learn view: what the marks teach, and near misses.

import { showBudget } from "./budget.js";
import { when } from "./event.js";
import { showUncured, tableRow } from "./findings.js";
import { byId, confirmed, count, duration, element, poll, reporting, toast } from "./page.js";
import { api, pictureAddress } from "./requests.js";

const PIECE_BYTES = 120000;
const THINKING_MS = 10 * 60000;
let asked = 0;

export function openLearn(signal) {
  poll(signal, 5 * 60000, refresh, (error) => toast(error.message, "bad"));
}

async function refresh() {
  const turn = ++asked;
  const [answer, { cameras }] = await Promise.all([api("learning", "GET", undefined, 60000), api("learning/waiting")]);
  if (turn !== asked) return;
  showPicker(cameras, answer.camera);
  showLesson(answer);
  showBudget(answer, refresh);
  byId("near-misses").replaceChildren(...answer.near_misses.map(peakCard));
  byId("near-note").textContent = answer.near_misses.length
    ? "The highest scores that raised no alert. Mark any that was a fight."
    : answer.recording ? "There are none yet." : "They have pictures, and are listed, only with evidence.enabled: true.";
}

function showPicker(cameras, chosen) {
  const option = ([name, marks]) => new Option(marks ? `${name} (${count(marks, "new mark")})` : name, name, false, name === chosen);
  byId("learn-camera").replaceChildren(...cameras.map(option));
  byId("learn-camera").parentElement.hidden = cameras.length < 2;
}

function showLesson({ model, verifier, can_learn, learnt, marks_in_force, new_marks, before, after, totals, ...rest }) {
  const lesson = learnt ? `, with the lesson of ${when(learnt)} from ${count(marks_in_force, "mark")}` : ", with no lesson";
  byId("model-in-force").textContent = `In force: ${model}${lesson}. Verifier: ${verifier}.`;
  byId("new-marks").textContent = can_learn
    ? `${count(new_marks, "mark")} to learn from. Mark alerts in Review, or near misses below.`
    : "Nothing can be learnt without the verifier.";
  const { waiting, unusable } = rest.older_marks;
  byId("older-marks").hidden = !waiting && !unusable;
  byId("older-marks").textContent = [
    "The verifier has changed since some marks were made.",
    waiting && `${count(waiting, "mark")} will teach once the clip has been looked at again.`,
    unusable && `${count(unusable, "mark")} can no longer teach, for want of a usable clip.`,
  ].filter(Boolean).join(" ");
  byId("learn").disabled = !can_learn || !new_marks;
  byId("undo").disabled = !learnt;
  byId("upload").disabled = !can_learn;
  byId("before-after").hidden = !learnt;
  const names = {
    false_alarms: `Marked false alarms that alert, of ${totals.false_alarms}`,
    fights: `Marked fights caught, of ${totals.fights}`,
    references: `Reference fights caught, of ${totals.references}`,
    unmarked: `Other alerts in ${duration(rest.watched_s)}`,
  };
  byId("before-after").tBodies[0].replaceChildren(...Object.entries(names).map(([key, name]) => tableRow([name, before[key], after[key]])));
  const left = rest.uncured_marks;
  const words = `${count(left.length, "marked false alarm")} could not be cured without losing fights.`;
  showUncured(byId("uncured-marks"), left.length && words, rest.uncured_place, left);
}

function peakCard({ number, time, score, label, has_picture, uploaded, name }) {
  const change = (path, ...rest) => reporting(() => api(`learning/peaks/${number}${path}`, ...rest).then(refresh));
  const mark = (value, text) => element("button", { ariaPressed: label === value, onclick: change("/label", "PUT", { label: value }) }, text);
  const remove = async (event) => {
    const effect = label ? "Its mark stops teaching." : "It no longer counts towards a threshold.";
    if (await confirmed(`Delete this ${uploaded ? "upload" : "near miss"}?`, `${effect} This cannot be undone.`, "Delete it")) await change("", "DELETE")(event);
  };
  const src = pictureAddress(`api/learning/peaks/${number}/picture`);
  return element(
    "li",
    { className: "card" },
    ...(has_picture ? [element("img", { src, loading: "lazy", alt: "Four frames of the moment" })] : []),
    element("p", {}, `${uploaded ? `Uploaded ${name ? `${name}, ` : ""}` : ""}${when(time)}, score ${score.toFixed(2)}`),
    element(
      "div",
      { className: "buttons" },
      ...(uploaded ? [] : [mark("fight", "A fight"), mark("false_alarm", "No fight")]),
      ...(uploaded || !label ? [] : [element("button", { onclick: change("/label", "PUT", { label: null }) }, "Clear mark")]),
      element("button", { className: "quiet", onclick: remove }, "Delete"),
    ),
  );
}

async function upload({ target }) {
  const [file] = target.files;
  if (!file) return;
  const [key, { name, size }] = [Date.now(), file];
  try {
    for (let at = 0; at < Math.max(size, 1); at += PIECE_BYTES) {
      byId("upload-state").textContent = at + PIECE_BYTES >= size ? "Looking at it." : `Sending: ${Math.round((100 * at) / size)}%`;
      await api(`learning/upload/${key}?${new URLSearchParams({ at, size, name })}`, "PUT", file.slice(at, at + PIECE_BYTES), THINKING_MS);
    }
  } finally {
    [target.value, byId("upload-state").textContent] = ["", ""];
  }
  byId("upload-state").textContent = `${name} is marked as a fight.`;
  await refresh();
}

byId("learn").onclick = reporting(() => api("learning/lesson", "POST", undefined, 60000).then(refresh));
byId("undo").onclick = reporting(async () => {
  if (await confirmed("Undo the last lesson?", "The one before comes back. Your marks stay.", "Undo it")) {
    await api("learning/lesson", "DELETE").then(refresh);
  }
});
byId("upload").onchange = reporting(upload);
byId("learn-camera").onchange = ({ target }) => (location.search = new URLSearchParams({ camera: target.value }));
