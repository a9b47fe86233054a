// Scores over time against the threshold.

import { decimal } from "./page.js";

const TOP = 8;
const AXIS_HEIGHT = 20;

/**
 * `scores` are evenly spaced, with null where nothing was scored. `labels` name the two ends, and
 * `alerts` are positions from 0 to 1.
 */
export function drawTrace(canvas, { scores, threshold, labels, alerts = [] }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  const floor = height - AXIS_HEIGHT;
  const x = (index) => (index / Math.max(1, scores.length - 1)) * width;
  const y = (score) => floor - score * (floor - TOP);

  const line = new Path2D();
  const area = new Path2D();
  scores.forEach((score, index) => {
    if (score === null) return;
    if ((scores[index - 1] ?? null) === null) {
      line.moveTo(x(index), y(score));
      area.moveTo(x(index), floor);
    }
    line.lineTo(x(index) + 0.01, y(score));
    area.lineTo(x(index), y(score));
    if ((scores[index + 1] ?? null) === null) area.lineTo(x(index), floor);
  });

  pen.fillStyle = colour("line");
  for (const level of [0, 1]) pen.fillRect(0, y(level), width, 1);
  for (const [tone, top, bottom] of [["accent", y(threshold), height], ["bad", 0, y(threshold)]]) {
    pen.save();
    pen.beginPath();
    pen.rect(0, top, width, bottom - top);
    pen.clip();
    Object.assign(pen, { strokeStyle: colour(tone), fillStyle: colour(tone) });
    Object.assign(pen, { lineWidth: 2, lineJoin: "round", lineCap: "round" });
    pen.stroke(line);
    pen.globalAlpha = 0.2;
    pen.fill(area);
    pen.restore();
  }

  pen.fillStyle = colour("bad");
  for (const position of alerts) pen.fillRect(position * width - 1.5, floor - 6, 3, 10);

  pen.strokeStyle = pen.fillStyle = colour("warn");
  pen.setLineDash([5, 4]);
  pen.beginPath();
  pen.moveTo(0, y(threshold));
  pen.lineTo(width, y(threshold));
  pen.stroke();
  pen.font = "12px system-ui, sans-serif";
  pen.fillText(`threshold ${decimal(threshold)}`, 0, y(threshold) + (threshold > 0.5 ? 15 : -6));

  pen.fillStyle = colour("dim");
  pen.fillText(labels[0], 0, height - 3);
  pen.textAlign = "right";
  pen.fillText(labels[1], width, height - 3);
}
