// What every view uses. Text reaches the page through text nodes only, never as HTML.

const csrfToken = document.querySelector("meta[name=csrf-token]").content;
const TIMEOUT_MS = 10000;
/** The one that Live and Tune show. Without it, the first. */
const camera = new URLSearchParams(location.search).get("camera");

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export async function request(path, method = "GET", body = undefined) {
  const address = new URL(path, location);
  if (camera && !address.searchParams.has("camera")) address.searchParams.set("camera", camera);
  const response = await fetch(address, {
    method,
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", "X-CSRF-Token": csrfToken },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The camera does not answer.");
  });
  if (response.status === 401) location.reload();
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    throw new Error(error ?? `The camera answered with error ${response.status}.`);
  }
  return response;
}

export const api = async (path, method, body) => (await request(`api/${path}`, method, body)).json();

/**
 * Repeats `work` until `signal` aborts. It may return a longer interval for the next turn.
 * A hidden tab asks for nothing, so it costs the camera nothing.
 */
export async function poll(signal, intervalMs, work, onError = () => {}) {
  while (!signal.aborted) {
    const started = performance.now();
    let waitMs = intervalMs;
    try {
      if (!document.hidden) waitMs = Math.max(intervalMs, (await work()) ?? 0);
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

/** Wraps a handler so that its failure is shown. */
export const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    toast(error.message, "bad");
  }
};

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
  return `${Math.round(seconds / 3600)} h`;
}

/** Two decimals, or three where the third matters. */
export const decimal = (number) => number.toFixed(3).replace(/0$/, "");
