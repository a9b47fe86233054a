// The Live view: picture, score, arming and health.

import { byId, confirmed, duration, element, isStaff, reporting } from "./page.js";
import { showPictures } from "./picture.js";
import { api } from "./requests.js";
import { drawTrace } from "./trace.js";
import { followWalkTest } from "./walk.js";

const TEST_MS = 30000;

let shownHealth;

export function openLive(signal) {
  byId("test-outcome").replaceChildren();
  showPictures(byId("live-picture"), signal, 100);
  if (!isStaff) followWalkTest(signal);
}

/** `state` is null while the camera cannot be reached. */
export function showState(state) {
  byId("arm").disabled = !state || (isStaff ? !state.snoozed : state.armed);
  byId("disarm").disabled = !state || !(state.armed || state.snoozed);
  byId("score").value = state?.score?.toFixed(2) ?? "–";
  if (!state) {
    byId("arming").textContent = "Unknown until the camera answers.";
    showHealth(["This page cannot reach the camera. It keeps trying."], []);
    return;
  }
  byId("arming").textContent = state.arming;
  byId("arm").className = state.armed ? "" : "primary";
  showHealth(state.problems, state.facts);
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

async function testAlarm() {
  const text = "It switches the relay and sends an alert that is marked as a test.";
  if (!(await confirmed("Raise a test alarm?", text, "Raise it"))) return;
  const show = (...notes) =>
    byId("test-outcome").replaceChildren(...notes.map(([className, words]) => element("li", { className }, words)));
  show(["warn", "Waiting for the outputs to confirm the test."]);
  const { outputs } = await api("test-alarm", "POST", undefined, TEST_MS).finally(() => show());
  const notes = outputs.map(([title, outcome, isWell]) => [isWell ? "good" : "bad", `${title}: ${outcome}`]);
  show(...(notes.length ? notes : [["bad", "The test reached nobody: no alert output is set."]]));
}

for (const [id, armed] of Object.entries({ arm: true, disarm: false })) {
  byId(id).onclick = reporting(async () => showState(await api("armed", "PUT", { armed })));
}
if (isStaff) {
  const onclick = reporting(async () => showState(await api("snooze", "PUT", { minutes: 0 })));
  Object.assign(byId("arm"), { textContent: "End snooze", onclick });
}
byId("snooze").onclick = () => byId("choose-snooze").showModal();
for (const button of byId("snooze-lengths").children) {
  button.onclick = reporting(async () => showState(await api("snooze", "PUT", { minutes: Number(button.value) })));
}
byId("test").onclick = reporting(testAlarm);
