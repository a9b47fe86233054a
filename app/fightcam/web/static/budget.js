// The Learn view's budget of false alarms: the proposed threshold, and the camera's own moves.

import { when } from "./event.js";
import { showUncured, tableRow } from "./findings.js";
import { byId, confirmed, decimal, duration, element, reporting, toast } from "./page.js";
import { api } from "./requests.js";

const BUDGETS = [1, 3, 7, 21, 70];
const SHOWN_MOVES = 7;
let shown;
let refresh;

const rate = (number) => (number < 10 ? number.toFixed(1) : Math.round(number).toLocaleString());
const budgetName = (perWeek) => (perWeek % 7 ? `${perWeek} a week` : `${perWeek / 7} a day`);

/** `askAgain` fetches and shows a new `answer`. */
export function showBudget(answer, askAgain) {
  [shown, refresh] = [answer, askAgain];
  const { threshold, proposed, per_week, keeps_budget, moves, too_lively, outliers, place } = answer;
  const budgets = [...new Set([...BUDGETS, per_week])].sort((a, b) => a - b);
  byId("budget").replaceChildren(...budgets.map((one) => new Option(budgetName(one), one, false, one === per_week)));
  byId("proposal").textContent = sentences(answer).filter(Boolean).join(" ");
  const [textContent, className] = keeps_budget ? ["Stop keeping it", ""] : ["Keep this budget by itself", "primary"];
  Object.assign(byId("keep"), { textContent, className, disabled: false });
  Object.assign(byId("apply"), { hidden: keeps_budget || proposed === threshold, textContent: `Use ${decimal(proposed)}` });
  byId("undo-move").hidden = !moves.length;
  const move = ({ time, before, after }) => element("li", {}, `${when(time)}: moved from ${decimal(before)} to ${decimal(after)}`);
  byId("moves").replaceChildren(...moves.slice(0, SHOWN_MOVES).map(move));
  const words = [
    too_lively && "The view is too lively for this budget: a higher threshold would lose too many fights. Mark the false alarms, or ignore the area that they come from under Tune.",
    outliers.length && "These may be fights, so they have not raised the threshold. Mark them:",
  ];
  showUncured(byId("uncured"), words.filter(Boolean).join(" "), place, outliers);
  showTrades(answer);
}

function sentences({ threshold, threshold_source, proposed, keeps_budget, floor, watched_s, busy_days, needed_days, too_short, expected }) {
  const [low, likely, high] = expected.map(rate);
  const seen = `It has watched for ${duration(watched_s)}, with as much life as in ${busy_days.toFixed(1)} busy days.`;
  const outlook = too_short
    ? `It needs ${+needed_days.toFixed(1)} before it can tell what this budget allows.`
    : `At ${decimal(proposed)}, expect ${likely} false alarms a week (${low} to ${high}).`;
  if (!keeps_budget) {
    const risk = proposed < Math.min(floor, threshold) && `Under ${decimal(floor)}, a livelier day than any that it has seen may raise many.`;
    return [seen, outlook, proposed === threshold && "No change is proposed.", risk];
  }
  const keeping = threshold_source === "command"
    ? `An MQTT command holds the threshold at ${decimal(threshold)}, until you save one under Tune.`
    : `The threshold is ${decimal(threshold)}. It moves by a small step a day, and never under ${decimal(floor)}.`;
  return [seen, outlook, keeping];
}

/** The reference fights only compare thresholds: their share is not that of this camera's fights. */
function comparison(caught, caughtNow) {
  const percent = caughtNow ? Math.round((100 * (caught - caughtNow)) / caughtNow) : 0;
  return percent ? `${caught} (${Math.abs(percent)}% ${percent > 0 ? "more" : "fewer"})` : `${caught}`;
}

function showTrades({ threshold, proposed, busy_days, trades, totals }) {
  const caughtNow = trades.find((trade) => trade.threshold === threshold)?.caught;
  byId("trades").tBodies[0].replaceChildren(...trades.map(({ threshold: at, alarms, per_week, interval, caught }) => {
    const name = [decimal(at), at === threshold && "now", at === proposed && at !== threshold && "proposed"].filter(Boolean).join(" ");
    const fights = totals.references ? comparison(caught, caughtNow) : "unknown";
    const weekly = busy_days < 1 / 24 ? "" : `${rate(per_week)} (${rate(interval[0])} to ${rate(interval[1])}); `;
    return tableRow([name, `${weekly}${alarms} seen`, fights], at === proposed ? "chosen" : "");
  }));
}

/** Saves into the YAML file. With `setsThreshold` it also ends a threshold from MQTT, or the camera's own. */
async function save(changes, setsThreshold) {
  const { values } = await api("settings");
  await api("settings", "PUT", { base: values, values: { ...values, ...changes }, sets_threshold: setsThreshold });
  toast("Saved and applied.");
}

const thenRefresh = (action) => reporting((event) => action(event).finally(refresh));

byId("budget").onchange = thenRefresh(({ target }) => {
  const per_week = Number(target.value);
  return shown.keeps_budget ? save({ false_alarms_per_week: per_week }, false) : api("learning/budget", "PUT", { per_week });
});
byId("apply").onclick = thenRefresh(() => save({ threshold: shown.proposed }, true));
byId("undo-move").onclick = thenRefresh(async () => {
  if (await confirmed("Undo the last move?", "The threshold then stays there for a week.", "Undo it")) await api("learning/move", "DELETE");
});
byId("keep").onclick = thenRefresh(async () => {
  if (!shown.keeps_budget) await save({ false_alarms_per_week: shown.per_week }, true);
  else if (await confirmed("Stop keeping the budget?", "The threshold returns to the one under Tune, and stays there.", "Stop it")) {
    await save({ false_alarms_per_week: null }, false);
  }
});
