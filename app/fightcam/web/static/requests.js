// Asks the camera, and keeps the owner logged in.

const TIMEOUT_MS = 10000;
/** The one that Live, Tune and Learn show. Without it, the first. */
const camera = new URLSearchParams(location.search).get("camera");
const loginDialog = document.getElementById("log-in-again");
const tokenOf = (page) => page.querySelector("meta[name=csrf-token]")?.content;
const roleOf = (page) => page.querySelector("meta[name=role]").content;
const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
let csrfToken = tokenOf(document);
let masks = document.querySelector("meta[name=masks]").content;
let hasUnsavedWork = () => false;

/** While `test` is true, leaving asks first, and a lost session is renewed without a reload. */
export function guardWork(test) {
  hasUnsavedWork = test;
  addEventListener("beforeunload", (event) => hasUnsavedWork() && event.preventDefault());
}

export function addressOf(path) {
  const address = new URL(path, location);
  if (camera && !address.searchParams.has("camera")) address.searchParams.set("camera", camera);
  return address;
}

/** A stored picture's address. It changes with the masks, so that no older copy is shown. */
export function pictureAddress(path) {
  const address = addressOf(path);
  address.searchParams.set("masks", masks);
  return address.href;
}

/** If the masks are new, fetches every stored picture on the page again and returns true. */
export function followMasks(latest) {
  if (masks === (masks = latest)) return false;
  for (const image of document.querySelectorAll("img[src*='masks=']")) {
    const { src } = image;
    image.removeAttribute("src"); // or it would stay until the new one has come
    image.src = pictureAddress(src);
  }
  return true;
}

/**
 * A failure is an Error in words for the owner, with the answer's `status` and fields if there was one.
 * `limit` is milliseconds, or a signal.
 */
export async function request(path, method = "GET", body = undefined, limit = TIMEOUT_MS) {
  const send = () =>
    fetch(addressOf(path), {
      method,
      body: body instanceof Blob ? body : JSON.stringify(body),
      headers: { "Content-Type": "application/json", "X-CSRF-Token": csrfToken },
      signal: limit instanceof AbortSignal ? limit : AbortSignal.timeout(limit),
    }).catch(() => {
      throw new Error("The camera does not answer.");
    });
  let response = await send();
  if (response.status === 403 && (await renewToken())) response = await send();
  if (response.status === 401) askForLogin();
  else if (loginDialog.open) loginDialog.close();
  if (!response.ok) {
    const { error, ...fields } = await response.json().catch(() => ({}));
    const { status } = response;
    throw Object.assign(new Error(error ?? `The camera answered with error ${status}.`), fields, { status });
  }
  return response;
}

export const api = async (path, ...rest) => (await request(`api/${path}`, ...rest)).json();

/** After a login in another tab. */
async function renewToken() {
  const old = csrfToken;
  const page = await parsed(await fetch("./"));
  if (tokenOf(page) && roleOf(page) !== roleOf(document)) location.reload();
  csrfToken = tokenOf(page) ?? old;
  return csrfToken !== old;
}

function askForLogin() {
  if (!hasUnsavedWork()) location.reload();
  else if (!loginDialog.open) loginDialog.showModal();
}

export async function logOut() {
  await api("logout", "POST");
  hasUnsavedWork = () => false;
  location.reload();
}

loginDialog.oncancel = (event) => event.preventDefault();
loginDialog.querySelector("form").onsubmit = async (event) => {
  event.preventDefault();
  const { target: form } = event;
  const problem = form.querySelector(".problem");
  try {
    const page = await parsed(await fetch("login", { method: "POST", body: new URLSearchParams(new FormData(form)) }));
    problem.textContent = tokenOf(page) ? "" : page.querySelector(".problem").textContent;
    csrfToken = tokenOf(page) ?? csrfToken;
    if (tokenOf(page)) loginDialog.close();
  } catch {
    problem.textContent = "The camera does not answer.";
  }
  form.reset();
};
