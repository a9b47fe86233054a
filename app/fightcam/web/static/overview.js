// The overview: a card for each camera.

import { byId, element, poll, stateWords } from "./page.js";
import { LivePicture, showFaultOn } from "./picture.js";

const PICTURE_MS = 1000;
const cards = new Map();

export function openOverview(signal) {
  poll(signal, PICTURE_MS, async () => {
    await Promise.all([...cards].map(([name, { picture }]) => picture.fetch(`api/thumbnail?camera=${name}`)));
  });
  poll(signal, 200, () => cards.forEach(({ picture }) => picture.showAge()));
}

/** `cameras` is null while the device cannot be reached. */
export function showCameras(cameras) {
  if (!cameras) {
    for (const { pill } of cards.values()) Object.assign(pill, { textContent: "No connection", className: "pill bad" });
    return;
  }
  const names = cameras.map(({ name }) => name);
  if (names.join() !== [...cards.keys()].join()) {
    cards.clear();
    for (const name of names) cards.set(name, newCard(name));
    byId("cameras").replaceChildren(...[...cards.values()].map(({ item }) => item));
  }
  for (const state of cameras) {
    const { item, pill, problems } = cards.get(state.name);
    const [words, tone] = stateWords(state);
    Object.assign(pill, { textContent: words, className: `pill ${tone}` });
    item.classList.toggle("fighting", state.alerting);
    showFaultOn(problems, state.problems);
  }
}

function newCard(name) {
  const canvas = element("canvas", { width: 400, height: 300, role: "img", ariaLabel: `Picture from ${name}` });
  const notice = element("p", { className: "no-picture" }, "Waiting for the camera");
  const [pill, problems] = [element("span"), element("p", { className: "problem", hidden: true })];
  const link = element(
    "a",
    { href: `?camera=${name}#live` },
    element("div", { className: "picture" }, canvas, notice),
    element("div", { className: "row" }, element("h2", {}, name), pill),
    problems,
  );
  const item = element("li", { className: "card" }, link);
  return { item, picture: new LivePicture(canvas), pill, problems };
}
