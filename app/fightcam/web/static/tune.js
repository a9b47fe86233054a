// The Tune view: zones, masks and the threshold. Nothing reaches the camera's file before Save.

import { Editor } from "./editor.js";
import { byId, confirmed, count, decimal, duration, element, poll, reporting, toast } from "./page.js";
import { showPictures } from "./picture.js";
import { api, guardWork } from "./requests.js";
import { drawTrace } from "./trace.js";

const KINDS = {
  zone: { label: "Zone", effect: "Once there is a zone, only fights inside one count." },
  ignore: { label: "Ignore", effect: "Motion here is ignored." },
  privacy: { label: "Privacy", effect: "Blacked out in every picture." },
};

const editor = new Editor(byId("drawing"), showShapes);
/** The camera's latest answer. */
let saved = null;
/** The values that the edits start from, and the same as the editor holds them. */
let base;
let baseEdits;
/** Null stands for the model's own. */
let threshold = null;
let previewing = false;
let saving = false;
/** Rises with each save, so that older answers are dropped. */
let saves = 0;
/** Each stays only as long as its cause. */
const problems = { typed: "", link: "", save: "" };
/** Whether the owner has chosen a threshold. It then replaces one from MQTT, even if the file has it already. */
let setsThreshold = false;
let suggestion = null;

const OVERRIDES = {
  command: (value) => `An MQTT command has set the threshold to ${value}. Saving a new threshold here replaces it.`,
  budget: (value) => `The camera has moved its threshold to ${value}, for its budget. It starts again from one that you save here.`,
};
const isOverridden = () => saved.threshold_source in OVERRIDES;
const edits = () => JSON.stringify([threshold, editor.shapes.map(({ kind, name, corners }) => [kind, name, corners])]);
const changed = () => saved !== null && (edits() !== baseEdits || (setsThreshold && isOverridden()));
const shownThreshold = () => threshold ?? saved.model_threshold;
// The slider moves in log odds, which gives room to the thresholds near 1 where most cameras end up.
const toSlider = (value) => Math.log(value / Math.max(1 - value, 1e-4));
const fromSlider = (position) => Number((1 / (1 + Math.exp(-position))).toFixed(3));

export function openTune(signal) {
  showPictures(byId("tune-picture"), signal, 250);
  poll(signal, 2000, refresh, (error) => showProblem("link", error.message));
}

/** Shows it as a new shape. It counts only once the owner saves it. */
export function suggestIgnore(corners) {
  suggestion = corners;
  location.hash = "tune";
}

/** Follows the file while there is nothing to lose. */
async function refresh() {
  const turn = saves;
  const settings = await api("settings");
  if (turn !== saves || saving) return;
  if (settings.file_problem !== saved?.file_problem) problems.save = "";
  saved = settings;
  const isNew = JSON.stringify(settings.values) !== JSON.stringify(base);
  if (base === undefined || (isNew && !changed() && !editor.draft && !problems.typed)) load(settings);
  if (suggestion) editor.load([...editor.shapes, { kind: "ignore", corners: suggestion }]);
  suggestion = null;
  showProblem("link", "");
  const note = byId("threshold-note");
  note.hidden = !isOverridden();
  if (!note.hidden) note.textContent = OVERRIDES[settings.threshold_source](decimal(settings.threshold_in_force));
  byId("default-threshold").disabled &&= setsThreshold || note.hidden;
  await preview();
}

function load(settings) {
  const { zones, ignore, masks } = structuredClone(settings.values);
  [saved, base, threshold] = [settings, settings.values, settings.values.threshold];
  setsThreshold = false;
  problems.typed = "";
  editor.load([
    ...Object.entries(zones).map(([name, corners]) => ({ kind: "zone", name, savedName: name, corners })),
    ...ignore.map((corners) => ({ kind: "ignore", corners })),
    ...masks.map((corners) => ({ kind: "privacy", corners })),
  ]);
  baseEdits = edits();
  showThreshold();
}

/** `replaces` are the clashing settings in the file that the owner has agreed to save over. */
async function save(replaces = null) {
  const ofKind = (kind) => editor.shapes.filter((shape) => shape.kind === kind);
  const zones = ofKind("zone").map((shape) => ({ shape, name: shape.name.trim() }));
  const names = new Set(zones.map(({ name }) => name));
  if (names.size < zones.length || names.has("")) return showProblem("save", "Not saved: give each zone a name of its own.");
  const values = structuredClone({
    ...base,
    threshold,
    zones: Object.fromEntries(zones.map(({ shape, name }) => [name, shape.corners])),
    ignore: ofKind("ignore").map((shape) => shape.corners),
    masks: ofKind("privacy").map((shape) => shape.corners),
  });
  const renamed = zones.filter(({ shape, name }) => (shape.savedName ?? name) !== name);
  const renames = Object.fromEntries(renamed.map(({ shape, name }) => [shape.savedName, name]));
  const sent = edits();
  let clash = null;
  [saving, saves] = [true, saves + 1];
  showSaveState();
  try {
    saved = await api("settings", "PUT", { base, values, renames, replaces, sets_threshold: setsThreshold });
    if (edits() === sent && !editor.draft) load(saved);
    else {
      // The owner has gone on meanwhile. Those changes now start from what was sent.
      [base, baseEdits] = [values, sent];
      for (const { shape, name } of zones) shape.savedName = name;
    }
    [problems.save, setsThreshold] = ["", false];
    toast(changed() ? "Saved and applied, but not what you changed since." : "Saved and applied.");
  } catch (error) {
    clash = error.theirs && error;
    problems[error.status && error.status !== 401 ? "save" : "link"] = error.message;
  }
  saving = false;
  showSaveState();
  const question = `${clash?.message} Put yours in its place? To see the other change, cancel and discard yours.`;
  if (clash && (await confirmed("Replace the other change?", question, "Replace it"))) await save(clash.theirs);
}

function showProblem(cause, text) {
  problems[cause] = text;
  showSaveState();
}

/** The owner has changed something, so the last refusal may no longer hold. */
function showEdit() {
  showProblem("save", "");
}

function showSaveState() {
  const broken = saved?.file_problem && `${saved.file} has a mistake, so these are not its settings. ${saved.file_problem}`;
  const problem = problems.typed || problems.link || problems.save || broken;
  const source = saved?.file ? `These are the settings in ${saved.file}.` : "There is no YAML file to save to.";
  const plain = saving ? "Saving." : changed() ? "You have unsaved changes." : source;
  Object.assign(byId("save-state"), { textContent: problem || plain, className: problem ? "problem" : "" });
  byId("save").disabled = saving || !changed() || editor.draft !== null || problems.typed !== "";
  byId("discard").disabled = saving || !(changed() || problems.typed);
  for (const control of [...byId("tools").children, byId("threshold"), byId("slider")]) {
    control.disabled = saved === null;
  }
}

/** `source` is the control that the owner is using, which is left alone. */
function showThreshold(source = null) {
  const value = shownThreshold();
  if (source !== byId("threshold")) byId("threshold").value = decimal(value);
  problems.typed = "";
  if (source !== byId("slider")) byId("slider").value = toSlider(value);
  byId("slider").ariaValueText = decimal(value);
  byId("default-threshold").textContent = `Use the model's threshold, ${decimal(saved.model_threshold)}`;
  byId("default-threshold").disabled = threshold === null && (setsThreshold || !isOverridden());
  showEdit();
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
  showEdit();
}

function shapeRow(shape) {
  const { label, effect } = KINDS[shape.kind];
  function rename({ target }) {
    shape.name = target.value;
    editor.draw();
    showEdit();
  }
  return element(
    "li",
    { className: shape === editor.selected ? "selected" : "" },
    element("button", { className: `pill ${shape.kind}`, onclick: () => atPicture(() => editor.select(shape)) }, label),
    shape.kind === "zone"
      ? element("input", { value: shape.name, maxLength: 64, ariaLabel: "Zone name", oninput: rename })
      : element("span", { className: "hint" }, effect),
    element("button", { className: "quiet", onclick: () => editor.remove(shape) }, "Remove"),
  );
}

/** The work goes on in the picture, which on a phone may be off the screen. */
function atPicture(action) {
  action();
  byId("drawing").focus({ preventScroll: true });
  byId("drawing").scrollIntoView({ block: "nearest" });
}

function unusedZoneName() {
  let number = 1;
  while (editor.shapes.some((shape) => shape.name === `zone-${number}`)) number++;
  return `zone-${number}`;
}

function setThreshold(value, source = null) {
  [threshold, setsThreshold] = [value, true];
  showThreshold(source);
  return preview();
}

for (const button of byId("tools").children) {
  const { kind } = button.dataset;
  button.onclick = () => atPicture(() => editor.begin(kind, kind === "zone" ? unusedZoneName() : undefined));
}
byId("finish").onclick = () => editor.finish();
byId("cancel").onclick = () => editor.select(null);
byId("slider").oninput = reporting(({ target }) => setThreshold(fromSlider(target.valueAsNumber), target));
byId("threshold").oninput = reporting(({ target }) => {
  if (target.valueAsNumber > 0 && target.valueAsNumber < 1) return setThreshold(target.valueAsNumber, target);
  threshold = base.threshold; // not a part of what is being typed
  showProblem("typed", `The threshold must be above 0 and below 1, such as ${decimal(saved.model_threshold)}.`);
});
byId("default-threshold").onclick = reporting(() => setThreshold(null));
byId("save").onclick = () => save();
byId("discard").onclick = reporting(async () => {
  load(await api("settings"));
  await preview();
});
guardWork(() => changed() || editor.draft?.corners.length > 0);
