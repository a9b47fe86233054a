// Live pictures. The next one is asked for only when the last has arrived, so a slow link never lags.

import { poll } from "./page.js";
import { request } from "./requests.js";

const STALE_MS = 2200;

/** A canvas inside a .picture. It is dimmed, with the reason, unless its picture is a new one. */
export class LivePicture {
  #canvas;
  #shown = "";
  #shownAt = -Infinity;
  #problem = "";

  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** Returns the milliseconds that the camera asks viewers to wait. */
  async fetch(path) {
    const askedAt = performance.now();
    try {
      const response = await request(`${path}${path.includes("?") ? "&" : "?"}after=${this.#shown}`);
      const tag = response.headers.get("X-Picture");
      if (response.status === 200 && tag !== this.#shown) {
        this.#draw(await createImageBitmap(await response.blob()));
        [this.#shown, this.#shownAt] = [tag, askedAt - Number(response.headers.get("X-Age-Ms"))];
      }
      this.#problem = "";
      return Number(response.headers.get("X-Step-Ms"));
    } catch (error) {
      this.#problem = error.message;
      return 1000;
    } finally {
      this.showAge();
    }
  }

  /** Call it often: a camera that stands still answers nothing at all. */
  showAge() {
    const ageMs = performance.now() - this.#shownAt;
    const old = this.#shown ? `Not live: no new picture for ${Math.floor(ageMs / 1000)} s.` : "Waiting for the camera";
    const textContent = this.#problem || (ageMs > STALE_MS ? old : "");
    Object.assign(this.#canvas.parentElement.querySelector(".no-picture"), { textContent, hidden: !textContent });
  }

  #draw(picture) {
    Object.assign(this.#canvas, { width: picture.width, height: picture.height });
    this.#canvas.parentElement.style.setProperty("--aspect", picture.width / picture.height);
    this.#canvas.getContext("2d").drawImage(picture, 0, 0);
    picture.close();
  }
}

export function showPictures(canvas, signal, intervalMs) {
  const picture = new LivePicture(canvas);
  poll(signal, intervalMs, () => picture.fetch("api/picture"));
  poll(signal, 200, () => picture.showAge());
}

export function showFaultOn(label, problems) {
  Object.assign(label, { hidden: !problems.length, textContent: problems.join(" ") });
}
