// The banner of alerts that nobody has answered, and the alarm that this browser can sound for them.

import { when } from "./event.js";
import { byId, element, reporting, toast } from "./page.js";
import { api } from "./requests.js";

const SHOWN = 3;
const SOUND_KEY = "fightcam-sound";
const banner = byId("unanswered");

let alerts = [];
let shown = "";
let audio, siren;

export const isSoundOn = () => localStorage.getItem(SOUND_KEY) === "on";

/** `latest` has the newest first. */
export function showUnanswered(latest) {
  alerts = latest;
  const older = alerts.length - SHOWN;
  const isMuted = sound();
  if (byId("drawing").matches(":active")) return; // the banner would move the picture under the finger
  banner.hidden = !alerts.length;
  banner.querySelector("p").textContent = [
    older > 0 && `And ${older} earlier.`,
    isMuted && "Tap the page to let it sound.",
  ].filter(Boolean).join(" ");
  const ids = alerts.slice(0, SHOWN).map(({ id }) => id).join();
  if (ids !== shown) banner.querySelector("ul").replaceChildren(...alerts.slice(0, SHOWN).map(row));
  shown = ids;
}

function row({ id, camera, zone, test, time }) {
  const text = `${test ? "Test alarm" : "Possible fight"}: ${[camera, zone].filter(Boolean).join(", ")} at ${when(time, 0, null)}`;
  const onclick = reporting(async () => {
    await api(`events/${id}/acknowledge`, "POST");
    showUnanswered(alerts.filter((one) => one.id !== id));
  });
  return element("li", { className: "row" }, element("a", { href: `#event/${id}` }, text), element("button", { onclick }, "Acknowledge"));
}

/** Starts or stops the alarm. Returns whether the browser holds it back until the page is touched. */
function sound() {
  const isWanted = isSoundOn() && alerts.length > 0;
  if (isWanted) siren ??= startSiren();
  else {
    siren?.forEach((oscillator) => oscillator.stop());
    siren = null;
  }
  return isWanted && audio.state !== "running";
}

/** Two tones by turns. It needs no timer, as a hidden tab gets few. */
function startSiren() {
  audio ??= new AudioContext();
  const tone = new OscillatorNode(audio, { type: "triangle", frequency: 800 });
  const turns = new OscillatorNode(audio, { type: "square", frequency: 1.5 });
  turns.connect(new GainNode(audio, { gain: 150 })).connect(tone.frequency);
  tone.connect(audio.destination);
  for (const oscillator of [tone, turns]) oscillator.start();
  return [tone, turns];
}

byId("sound").ariaPressed = isSoundOn();
byId("sound").onclick = () => {
  localStorage.setItem(SOUND_KEY, isSoundOn() ? "off" : "on");
  byId("sound").ariaPressed = isSoundOn();
  toast(isSoundOn() ? "This browser sounds an alarm while a fight is unanswered." : "This browser stays silent.");
  showUnanswered(alerts);
};
// Browsers allow sound only after a touch or a key.
for (const kind of ["click", "keydown"]) addEventListener(kind, () => isSoundOn() && (audio ??= new AudioContext()).resume());
