// The Tune view: zones, masks and the threshold. Nothing reaches the camera's file before Save.

import { Editor } from "./editor.js";
import { api, byId, count, decimal, duration, element, poll, reporting, toast } from "./page.js";
import { showPictures } from "./picture.js";
import { drawTrace } from "./trace.js";

const KINDS = {
  zone: { label: "Zone", effect: "Once there is a zone, only fights inside one count." },
  ignore: { label: "Ignore", effect: "Motion here is ignored." },
  privacy: { label: "Privacy", effect: "Blacked out in every picture." },
};

const editor = new Editor(byId("drawing"), showShapes);
/** The camera's answer that the edits start from. */
let saved = null;
let savedEdits;
/** Null stands for the model's own. */
let threshold = null;
let previewing = false;

const edits = () => JSON.stringify([threshold, editor.shapes]);
const changed = () => saved !== null && edits() !== savedEdits;
const shownThreshold = () => threshold ?? saved.model_threshold;
// The slider moves in log odds, which gives room to the thresholds near 1 where most cameras end up.
const toSlider = (value) => Math.log(value / Math.max(1 - value, 1e-4));
const fromSlider = (position) => Number((1 / (1 + Math.exp(-position))).toFixed(3));

export function openTune(signal) {
  showPictures(byId("tune-picture"), signal, 250);
  poll(signal, 2000, refresh, (error) => showSaveState(error.message));
}

/** Follows the file while there is nothing to lose. */
async function refresh() {
  const known = saved;
  const settings = await api("settings");
  if (saved !== known) return; // saved meanwhile
  if (settings.revision !== saved?.revision && !changed() && !editor.draft) load(settings);
  if (!changed()) showSaveState();
  const note = byId("threshold-note");
  note.hidden = settings.commanded_threshold === null;
  if (!note.hidden) {
    note.textContent =
      `An MQTT command has set the threshold to ${decimal(settings.commanded_threshold)}. ` +
      "Saving a new threshold here replaces it.";
  }
  if (saved) await preview();
}

function load(settings) {
  const { zones, ignore, masks } = structuredClone(settings.values);
  const shapes = [
    ...Object.entries(zones).map(([name, corners]) => ({ kind: "zone", name, corners })),
    ...ignore.map((corners) => ({ kind: "ignore", corners })),
    ...masks.map((corners) => ({ kind: "privacy", corners })),
  ];
  saved = settings;
  threshold = settings.values.threshold;
  savedEdits = JSON.stringify([threshold, shapes]);
  editor.load(shapes);
  showThreshold();
}

async function save() {
  const ofKind = (kind) => editor.shapes.filter((shape) => shape.kind === kind);
  const zones = ofKind("zone").map(({ name, corners }) => [name.trim(), corners]);
  const names = new Set(zones.map(([name]) => name));
  const values = {
    threshold,
    zones: Object.fromEntries(zones),
    ignore: ofKind("ignore").map((shape) => shape.corners),
    masks: ofKind("privacy").map((shape) => shape.corners),
  };
  try {
    if (names.size < zones.length || names.has("")) throw new Error("Not saved: give each zone a name of its own.");
    byId("save").disabled = true;
    load(await api("settings", "PUT", { values, revision: saved.revision }));
    toast("Saved and applied.");
  } catch (error) {
    showSaveState(error.message);
  }
}

function showSaveState(problem = "") {
  const source = saved?.file ? `These are the settings in ${saved.file}.` : "There is no YAML file to save to.";
  const plain = changed() ? "You have unsaved changes." : source;
  Object.assign(byId("save-state"), { textContent: problem || plain, className: problem ? "problem" : "" });
  byId("save").disabled = !changed() || editor.draft !== null;
  byId("discard").disabled = !changed();
  for (const control of [...byId("tools").children, byId("threshold"), byId("slider")]) {
    control.disabled = saved === null;
  }
}

/** `source` is the control that the owner is using, which is left alone. */
function showThreshold(source = null) {
  const value = shownThreshold();
  if (source !== byId("threshold")) byId("threshold").value = decimal(value);
  if (source !== byId("slider")) byId("slider").value = toSlider(value);
  byId("slider").ariaValueText = decimal(value);
  byId("default-threshold").textContent = `Use the model's threshold, ${decimal(saved.model_threshold)}`;
  byId("default-threshold").disabled = threshold === null;
  showSaveState();
}

/** One question at a time, however fast the slider moves; the last position is always answered. */
async function preview() {
  if (previewing) return;
  previewing = true;
  const asked = shownThreshold();
  const { scores, span_s, alerts } = await api(`what-if?threshold=${asked}`).finally(() => {
    previewing = false;
  });
  const labels = [`${duration(span_s)} ago`, "now"];
  drawTrace(byId("tune-trace"), { scores, threshold: asked, labels, alerts });
  const outcome = [
    `At ${decimal(asked)}, the last ${duration(span_s)} would have raised `,
    element("strong", {}, count(alerts.length, "alert")),
    ".",
  ];
  byId("what-if").replaceChildren(...(span_s > 0 ? outcome : ["There are no scores yet."]));
  if (asked !== shownThreshold()) setTimeout(reporting(preview), 100);
}

function showShapes() {
  const { draft, selected, shapes } = editor;
  byId("tools").hidden = draft !== null;
  byId("drawing-tools").hidden = draft === null;
  byId("finish").disabled = !(draft?.corners.length >= 3);
  byId("drawing-hint").textContent = draft
    ? `Drag a rectangle on the picture, or tap each corner in turn. ${KINDS[draft.kind].effect}`
    : selected
      ? "Drag the shape or a corner. A small dot adds a corner; drop a corner on the next to remove it."
      : shapes.length
        ? "Tap a shape to change it."
        : "There are no zones or masks: the whole picture is watched and shown.";
  byId("shapes").replaceChildren(...shapes.map(shapeRow));
  showSaveState();
}

function shapeRow(shape) {
  const { label, effect } = KINDS[shape.kind];
  function rename({ target }) {
    shape.name = target.value;
    editor.draw();
    showSaveState();
  }
  return element(
    "li",
    { className: shape === editor.selected ? "selected" : "" },
    element("button", { className: `pill ${shape.kind}`, onclick: () => editor.select(shape) }, label),
    shape.kind === "zone"
      ? element("input", { value: shape.name, maxLength: 64, ariaLabel: "Zone name", oninput: rename })
      : element("span", { className: "hint" }, effect),
    element("button", { className: "quiet", onclick: () => editor.remove(shape) }, "Remove"),
  );
}

function unusedZoneName() {
  let number = 1;
  while (editor.shapes.some((shape) => shape.name === `zone-${number}`)) number++;
  return `zone-${number}`;
}

function setThreshold(value, source = null) {
  threshold = value;
  showThreshold(source);
  return preview();
}

for (const button of byId("tools").children) {
  const { kind } = button.dataset;
  button.onclick = () => editor.begin(kind, kind === "zone" ? unusedZoneName() : undefined);
}
byId("finish").onclick = () => editor.finish();
byId("cancel").onclick = () => editor.select(null);
byId("slider").oninput = reporting(({ target }) => setThreshold(fromSlider(target.valueAsNumber), target));
byId("threshold").oninput = reporting(({ target }) => {
  if (target.valueAsNumber > 0 && target.valueAsNumber <= 1) return setThreshold(target.valueAsNumber, target);
});
byId("threshold").onblur = () => showThreshold();
byId("default-threshold").onclick = reporting(() => setThreshold(null));
byId("save").onclick = save;
byId("discard").onclick = reporting(async () => {
  load(await api("settings"));
  await preview();
});
addEventListener("beforeunload", (event) => changed() && event.preventDefault());
