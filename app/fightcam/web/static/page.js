// What every view uses. Text reaches the page through text nodes only, never as HTML.

const DOUBLE_TAP_MS = 500;
const SAME_SPOT_PX = 24;

export const isStaff = document.querySelector("meta[name=role]").content === "staff";
document.body.classList.toggle("staff", isStaff);

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/**
 * Repeats `work` until `signal` aborts. It may return a longer interval for the next turn.
 * A hidden tab asks for nothing, so it costs the camera nothing, unless `evenHidden` says so.
 */
export async function poll(signal, intervalMs, work, onError = () => {}, evenHidden = () => false) {
  while (!signal.aborted) {
    const started = performance.now();
    let waitMs = intervalMs;
    try {
      if (!document.hidden || evenHidden()) waitMs = Math.max(intervalMs, (await work()) ?? 0);
    } catch (error) {
      onError(error);
      waitMs = Math.max(intervalMs, 1000);
    }
    await new Promise((resolve) => setTimeout(resolve, started + waitMs - performance.now()));
  }
}

let toastTimer;

export function toast(message, tone = "good") {
  const box = Object.assign(byId("toast"), { textContent: message, className: tone });
  box.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.togglePopover(false), tone === "good" ? 3000 : 8000);
}

/** Wraps a handler so that its failure is shown, and an older failure no longer is. */
export const reporting = (action) => async (event) => {
  if (byId("toast").className === "bad") byId("toast").togglePopover(false);
  try {
    await action(event);
  } catch (error) {
    toast(error.message, "bad");
  }
};

export function confirmed(title, text, yes) {
  const dialog = Object.assign(byId("confirm"), { returnValue: "" });
  for (const [tag, words] of Object.entries({ h2: title, p: text, button: yes })) dialog.querySelector(tag).textContent = words;
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// Each button does the same when it is pressed twice. But the second half of a double tap must not reach
// another button that the first half has brought under the finger.
let lastTap = { timeStamp: -Infinity };
addEventListener("click", (event) => {
  const button = event.target.closest?.("button");
  if (!event.detail || !button) return;
  const { timeStamp, clientX, clientY } = event;
  const soon = timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS;
  const near = Math.hypot(clientX - lastTap.clientX, clientY - lastTap.clientY) < SAME_SPOT_PX;
  if (soon && near && button !== lastTap.button) {
    event.preventDefault();
    event.stopPropagation();
  } else lastTap = { timeStamp, clientX, clientY, button };
}, { capture: true });

/** A camera's state in a word or two, and its tone. */
export function stateWords(state) {
  if (state.alerting) return [state.testing ? "Test alarm" : "Fight", "bad"];
  if (!state.armed) return [state.snoozed ? "Snoozed" : "Disarmed", "warn"];
  return state.problems.length ? ["Needs attention", "warn"] : ["Armed", "good"];
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 3 * 86400) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** Two decimals, or three where the third matters. */
export const decimal = (number) => number.toFixed(3).replace(/0$/, "");
