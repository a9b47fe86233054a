// The Learn view: what the marks teach, near misses, and a threshold for the owner's budget.

import { when } from "./event.js";
import { byId, confirmed, count, decimal, duration, element, poll, reporting, toast } from "./page.js";
import { api, pictureAddress } from "./requests.js";
import { suggestIgnore } from "./tune.js";

const PIECE_BYTES = 120000;
const THINKING_MS = 10 * 60000;
let shown;
let asked = 0;

export function openLearn(signal) {
  poll(signal, 5 * 60000, refresh, (error) => toast(error.message, "bad"));
}

async function refresh() {
  const turn = ++asked;
  const answer = await api(`learning?per_week=${byId("budget").value}`, "GET", undefined, 60000);
  if (turn !== asked) return;
  shown = answer;
  showLesson(answer);
  showCalibration(answer);
  byId("near-misses").replaceChildren(...answer.near_misses.map(peakCard));
  byId("near-note").textContent = answer.near_misses.length
    ? "The highest scores that raised no alert. Mark any that was a fight."
    : answer.recording ? "There are none yet." : "They have pictures, and are listed, only with evidence.enabled: true.";
}

const row = (cells, className = "") => element("tr", { className }, ...cells.map((cell) => element("td", {}, String(cell))));
const rate = (number) => (number < 10 ? number.toFixed(1) : Math.round(number).toLocaleString());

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
    alarms: `Other alerts in ${duration(rest.watched_s)}`,
  };
  byId("before-after").tBodies[0].replaceChildren(...Object.entries(names).map(([key, name]) => row([name, before[key], after[key]])));
  const left = rest.uncured_marks;
  const words = `${count(left.length, "marked false alarm")} could not be cured without losing fights.`;
  showUncured(byId("uncured-marks"), left.length && words, rest.uncured_place, left);
}

function showCalibration({ threshold, proposed, watched_s, needed_weeks, too_short, trades, outliers, uncured, place, totals }) {
  byId("trades").tBodies[0].replaceChildren(...trades.map(({ threshold: at, alarms, per_week, interval, caught }) => {
    const name = [decimal(at), at === threshold && "now", at === proposed && at !== threshold && "proposed"].filter(Boolean).join(" ");
    const share = totals.references ? `${Math.round((100 * caught) / totals.references)}% (${caught})` : "unknown";
    const weekly = watched_s < 3600 ? "" : `${rate(per_week)} (${rate(interval[0])} to ${rate(interval[1])}); `;
    return row([name, `${weekly}${alarms} seen`, share], at === proposed ? "chosen" : "");
  }));
  byId("proposal").textContent = [
    `It has watched for ${duration(watched_s)}.`,
    too_short ? `Showing this budget takes ${duration(needed_weeks * 604800)}; until then no lower threshold is proposed.` : "",
    proposed === threshold ? "No change is proposed." : "",
  ].join(" ");
  Object.assign(byId("apply"), { hidden: proposed === threshold, textContent: `Use ${decimal(proposed)}` });
  const words = [
    uncured && `${count(uncured, "alarm")} would remain, which is over the budget: a higher threshold would lose too many fights.`,
    outliers.length && "These stand out and may be fights, so they have not raised the threshold. Review them:",
  ];
  showUncured(byId("uncured"), words.filter(Boolean).join(" "), place, outliers);
}

function showUncured(box, words, place, peaks) {
  const link = ({ event_id, time, score }) =>
    element("li", {}, element(event_id ? "a" : "span", event_id ? { href: `#event/${event_id}` } : {}, `${when(time)}, score ${score.toFixed(2)}`));
  const suggestion = element("button", { onclick: () => suggestIgnore(place) }, "They cluster: try an ignore area");
  box.hidden = !words;
  box.replaceChildren(element("p", {}, words || ""), element("ul", { className: "plain" }, ...peaks.map(link)), ...(place ? [suggestion] : []));
}

function peakCard({ number, time, score, label, has_picture, uploaded }) {
  const change = (path, ...rest) => reporting(() => api(`learning/peaks/${number}${path}`, ...rest).then(refresh));
  const mark = (value, text) => element("button", { ariaPressed: label === value, onclick: change("/label", "PUT", { label: value }) }, text);
  const src = pictureAddress(`api/learning/peaks/${number}/picture`);
  return element(
    "li",
    { className: "card" },
    ...(has_picture ? [element("img", { src, loading: "lazy", alt: "Four frames of the moment" })] : []),
    element("p", {}, `${uploaded ? "Uploaded " : ""}${when(time)}, score ${score.toFixed(2)}`),
    element(
      "div",
      { className: "buttons" },
      ...(uploaded ? [] : [mark("fight", "A fight"), mark("false_alarm", "No fight")]),
      element("button", { className: "quiet", onclick: change("", "DELETE") }, "Delete"),
    ),
  );
}

async function upload({ target }) {
  const [file] = target.files;
  const name = Date.now();
  try {
    for (let at = 0; file && at < Math.max(file.size, 1); at += PIECE_BYTES) {
      const isLast = at + PIECE_BYTES >= file.size;
      byId("upload-state").textContent = isLast ? "Looking at it." : `Sending: ${Math.round((100 * at) / file.size)}%`;
      await api(`learning/upload/${name}?at=${at}&size=${Math.max(file.size, 1)}`, "PUT", file.slice(at, at + PIECE_BYTES), THINKING_MS);
    }
  } finally {
    [target.value, byId("upload-state").textContent] = ["", ""];
  }
  await refresh();
}

byId("learn").onclick = reporting(() => api("learning/lesson", "POST", undefined, 60000).then(refresh));
byId("undo").onclick = reporting(async () => {
  if (await confirmed("Undo the last lesson?", "The one before comes back. Your marks stay.", "Undo it")) {
    await api("learning/lesson", "DELETE").then(refresh);
  }
});
byId("upload").onchange = reporting(upload);
byId("budget").onchange = reporting(refresh);
byId("apply").onclick = reporting(async () => {
  const { values } = await api("settings");
  await api("settings", "PUT", { base: values, values: { ...values, threshold: shown.proposed }, sets_threshold: true });
  toast("Saved and applied.");
  await refresh();
});
