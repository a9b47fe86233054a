// The Live view: picture, score, arming and health.

import { api, byId, duration, element, reporting, toast } from "./page.js";
import { showPictures } from "./picture.js";
import { drawTrace } from "./trace.js";

let armed;
let shownHealth;

export function openLive(signal) {
  showPictures(byId("live-picture"), signal, 100);
}

/** `state` is null while the camera cannot be reached. */
export function showState(state) {
  byId("arm").disabled = !state;
  byId("score").value = state?.score?.toFixed(2) ?? "–";
  if (!state) {
    byId("arming").textContent = "Unknown until the camera answers.";
    showHealth(["This page cannot reach the camera. It keeps trying."], []);
    return;
  }
  armed = state.armed;
  byId("acknowledge").hidden = state.acknowledged !== false;
  byId("arming").textContent = state.arming;
  Object.assign(byId("arm"), { textContent: armed ? "Disarm" : "Arm", className: armed ? "" : "primary" });
  showHealth([...state.problems, ...state.warnings], state.facts);
  drawTrace(byId("live-trace"), {
    scores: state.scores,
    threshold: state.threshold,
    labels: [`${duration(state.span_s)} ago`, "now"],
  });
}

function showHealth(problems, facts) {
  const health = JSON.stringify([problems, facts]);
  if (health === shownHealth) return;
  shownHealth = health;
  const items = problems.map((text) => element("li", { className: "warn" }, text));
  if (!items.length) items.push(element("li", { className: "good" }, "All is well."));
  byId("problems").replaceChildren(...items);
  byId("facts").replaceChildren(
    ...facts.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]),
  );
}

byId("arm").onclick = reporting(async () => showState(await api("armed", "PUT", { armed: !armed })));
byId("acknowledge").onclick = reporting(async () => showState(await api("acknowledge", "POST")));
byId("snooze").onclick = () => byId("choose-snooze").showModal();
for (const button of byId("snooze-lengths").children) {
  button.onclick = reporting(async () => showState(await api("snooze", "PUT", { minutes: Number(button.value) })));
}
byId("test").onclick = () => byId("confirm-test").showModal();
byId("raise-test").onclick = reporting(async () => {
  await api("test-alarm", "POST");
  toast("Test alarm raised.");
});
