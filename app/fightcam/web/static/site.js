// The Site view: adding a camera, the backup, and who did what.

import { when } from "./event.js";
import { byId, element, reporting, toast } from "./page.js";
import { api, request } from "./requests.js";

const ASKING_MS = 150000;
const form = byId("add-camera");
const { host, username, password, view, camera } = form.elements;
let views = [];
/** The streams whose picture is shown. */
let tried = null;
let oldest;

export function openSite() {
  reporting(() => showLog())();
}

async function showLog(before = "") {
  const { entries, more } = await api(`audit?before=${before}`);
  const item = ({ time, role, address, camera, action }) =>
    element("li", {}, `${role}${address ? ` at ${address}` : ""} ${action}`, element("p", { className: "hint" }, [when(time), camera].filter(Boolean).join(" · ")));
  const none = element("li", { className: "hint" }, "Nothing yet.");
  if (before) byId("audit").append(...entries.map(item));
  else byId("audit").replaceChildren(...(entries.length ? entries.map(item) : [none]));
  oldest = entries.at(-1)?.number;
  byId("audit-older").hidden = !more;
}

/** Says what is going on, and then what `work` returns or why it has failed. One thing goes on at a time. */
async function busy(words, work) {
  const controls = [...form.elements];
  const say = (textContent, className) => Object.assign(byId("add-state"), { textContent, className });
  for (const control of controls) control.disabled = true;
  say(words, "hint");
  try {
    say(await work(), "hint");
  } catch (error) {
    say(error.message, "problem");
  }
  for (const control of controls) control.disabled = false;
}

function setTried(streams) {
  tried = streams;
  for (const part of [byId("found-picture"), camera.parentElement, byId("add")]) part.hidden = !streams;
}

async function search() {
  const { cameras } = await api("discovery", "POST", undefined, ASKING_MS);
  const pick = (found) => () => {
    host.value = found.host;
    forgetViews();
    username.focus();
  };
  const item = (found) => element("li", {}, element("button", { type: "button", onclick: pick(found) }, `${found.host} ${found.name}`));
  byId("found").replaceChildren(...cameras.map(item));
  return cameras.length ? "Pick one, and give its login." : "No camera has answered. Turn ONVIF on in each, or type its address.";
}

function forgetViews() {
  view.parentElement.hidden = true;
  setTried(null);
}

async function logIn() {
  forgetViews();
  ({ views } = await api("discovery/views", "POST", { host: host.value, username: username.value, password: password.value }, ASKING_MS));
  view.replaceChildren(...views.map((_, index) => new Option(`${index + 1} of ${views.length}`, index)));
  view.parentElement.hidden = views.length < 2;
  return showPicture();
}

async function showPicture() {
  setTried(null);
  const streams = { ...views[view.value], username: username.value, password: password.value };
  const response = await request("api/discovery/picture", "POST", streams, ASKING_MS);
  const picture = await createImageBitmap(await response.blob());
  Object.assign(byId("found-picture"), { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
  setTried(streams);
  return `${response.headers.get("X-Stream")}${streams.main_stream ? " Clips will come from its main stream." : ""}`;
}

async function add() {
  const name = camera.value.trim();
  await api("cameras", "POST", { ...tried, name }, ASKING_MS);
  toast(`${name} is added.`);
  camera.value = "";
  setTried(null);
  await showLog();
  return `${name} is added, and in the YAML file. Aim it under Live, and try the walk test.`;
}

form.onsubmit = (event) => {
  event.preventDefault();
  if (tried && document.activeElement === camera) busy("Adding it.", add);
  else busy("Asking the camera.", logIn);
};
for (const field of [host, username, password]) field.oninput = forgetViews;
view.onchange = () => busy("Fetching a picture.", showPicture);
byId("search").onclick = () => busy("Searching for five seconds.", search);
byId("add").onclick = () => busy("Adding it.", add);
byId("audit-older").onclick = reporting(() => showLog(oldest));
byId("backup").onclick = reporting(async () => {
  const response = await request("api/backup", "GET", undefined, 10 * 60000);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition"))[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  await showLog();
});
