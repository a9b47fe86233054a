// Draws and reshapes polygons over the picture, by touch, mouse or keyboard. Corners are fractions of the picture.

const MAX_CORNERS = 64;
const DRAG_PX = 8;
const REACH_PX = 18;
const LONGEST_LABEL = 20;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));
const rounded = (point) => point.map((value) => Number(clamp(value).toFixed(3)));

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export class Editor {
  /** Each is { kind, name, corners }. */
  shapes = [];
  selected = null;
  /** The shape being drawn, which is not among `shapes` yet. */
  draft = null;
  #svg;
  #onChange;
  #gesture = null;
  /** The one that the keyboard moves; undefined for the whole shape. */
  #corner;

  constructor(svg, onChange) {
    this.#svg = svg;
    this.#onChange = onChange;
    svg.addEventListener("pointerdown", (event) => this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#move(event));
    svg.addEventListener("pointerup", (event) => this.#release(event));
    svg.addEventListener("pointercancel", () => (this.#gesture = null));
    svg.addEventListener("keydown", (event) => this.#key(event));
    new ResizeObserver(() => this.draw()).observe(svg);
  }

  load(shapes) {
    this.shapes = shapes;
    this.select(null);
  }

  select(shape) {
    this.selected = shape;
    this.draft = null;
    this.#corner = undefined;
    this.#changed();
  }

  begin(kind, name) {
    this.selected = null;
    this.draft = { kind, name, corners: [] };
    this.#changed();
  }

  finish() {
    this.shapes.push(this.draft);
    this.select(this.draft);
  }

  remove(shape) {
    this.load(this.shapes.filter((other) => other !== shape));
  }

  draw() {
    const active = this.draft ?? this.selected;
    // While nothing is being edited, a finger on the picture scrolls the page.
    this.#svg.classList.toggle("active", active !== null);
    this.#svg.classList.toggle("adding", this.draft !== null);
    const others = this.shapes.filter((shape) => shape !== active);
    const ordered = active ? [...others, active] : others;
    this.#svg.replaceChildren(...ordered.map((shape) => this.#figure(shape, shape === active)));
  }

  #figure(shape, active) {
    const points = shape.corners.map((corner) => this.#pixels(corner));
    const outline = Object.assign(svgElement("polygon", { points: points.join(" ") }), { shape });
    const group = svgElement("g", { class: `${shape.kind} ${active ? "selected" : ""}` }, outline);
    if (shape.name && shape !== this.draft) {
      const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
      const label = shape.name.length > LONGEST_LABEL ? `${shape.name.slice(0, LONGEST_LABEL)}…` : shape.name;
      group.append(svgElement("text", { x, y }, label));
    }
    if (shape === this.selected && points.length < MAX_CORNERS) {
      points.forEach(([x, y], index) => {
        const [nextX, nextY] = points[(index + 1) % points.length];
        if (Math.hypot(nextX - x, nextY - y) < 4 * REACH_PX) return;
        const dot = svgElement("circle", { class: "midpoint", cx: (x + nextX) / 2, cy: (y + nextY) / 2, r: 4 });
        group.append(Object.assign(dot, { shape, newCorner: index + 1 }));
      });
    }
    if (active) {
      points.forEach(([cx, cy], corner) => {
        const r = corner === this.#corner ? 12 : 7;
        group.append(Object.assign(svgElement("circle", { class: "corner", cx, cy, r }), { shape, corner }));
      });
    }
    return group;
  }

  #key(event) {
    const { key, shiftKey } = event;
    const [shape, corner] = [this.selected, this.#corner];
    const corners = shape?.corners;
    if (key === "Escape") this.select(null);
    else if (key === "Enter" && this.draft) {
      if (this.draft.corners.length < 3) this.draft.corners = [[0.4, 0.4], [0.6, 0.4], [0.6, 0.6], [0.4, 0.6]];
      this.finish();
    } else if (!shape) return;
    else if (key === " ") this.#corner = corner === corners.length - 1 ? undefined : (corner ?? -1) + 1;
    else if (key in ARROWS) {
      const start = corners[corner ?? 0];
      const point = start.map((value, axis) => value + ARROWS[key][axis] * (shiftKey ? 0.1 : 0.01));
      shape.corners = reshaped({ before: corners, start, corner }, rounded(point));
    } else if (key === "+" && corners.length < MAX_CORNERS) {
      const [from, to] = [corners[corner ?? 0], corners[((corner ?? 0) + 1) % corners.length]];
      this.#corner = (corner ?? 0) + 1;
      shape.corners = corners.toSpliced(this.#corner, 0, rounded(from.map((value, axis) => (value + to[axis]) / 2)));
    } else if (key === "Delete" && corner !== undefined && corners.length > 3) {
      [shape.corners, this.#corner] = [corners.toSpliced(corner, 1), undefined];
    } else return;
    event.preventDefault();
    this.#changed();
  }

  #press(event) {
    if (!event.isPrimary || event.button !== 0) return;
    const { shape = null, corner, newCorner } = event.target;
    const start = this.#fractions(event);
    const movable = shape !== null && shape === this.selected;
    this.#gesture = { start, shape, corner, newCorner, movable, before: shape?.corners, dragged: false };
    this.#svg.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const gesture = this.#gesture;
    if (!gesture || !event.isPrimary) return;
    const point = this.#fractions(event);
    gesture.dragged ||= this.#apart(point, gesture.start) > DRAG_PX;
    if (!gesture.dragged) return;
    if (this.draft) {
      gesture.rectangle ??= this.draft.corners.length === 0;
      const [[x0, y0], [x1, y1]] = [gesture.start, point];
      if (gesture.rectangle) this.draft.corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
    } else if (gesture.movable) {
      gesture.shape.corners = reshaped(gesture, point);
    }
    this.draw();
  }

  #release(event) {
    const gesture = this.#gesture;
    if (!gesture || !event.isPrimary) return;
    this.#gesture = null;
    const point = this.#fractions(event);
    if (!this.draft) {
      if (gesture.corner !== undefined && gesture.dragged) this.#mergeWithNeighbour(gesture);
      this.select(gesture.shape);
    } else if (gesture.rectangle) {
      const [first, second, third] = this.draft.corners;
      if (Math.min(this.#apart(first, second), this.#apart(second, third)) >= DRAG_PX / 2) this.finish();
      else this.begin(this.draft.kind, this.draft.name);
    } else {
      this.#addCorner(point);
    }
  }

  #addCorner(point) {
    const { corners } = this.draft;
    const closes = corners.length >= 3 && this.#apart(point, corners[0]) < REACH_PX;
    if (!closes) corners.push(point);
    if (closes || corners.length === MAX_CORNERS) this.finish();
    else this.#changed();
  }

  #mergeWithNeighbour({ shape, corner }) {
    const { corners } = shape;
    const neighbours = [corners.at(corner - 1), corners[(corner + 1) % corners.length]];
    if (corners.length > 3 && neighbours.some((other) => this.#apart(other, corners[corner]) < DRAG_PX)) {
      corners.splice(corner, 1);
    }
  }

  #changed() {
    this.draw();
    this.#onChange();
  }

  /** A point near an edge lands on it, so that a mask leaves no sliver there. */
  #fractions({ clientX, clientY }) {
    const { left, top, width, height } = this.#svg.getBoundingClientRect();
    const snap = (pixel, size) => (pixel < DRAG_PX ? 0 : pixel > size - DRAG_PX ? 1 : pixel / size);
    return rounded([snap(clientX - left, width), snap(clientY - top, height)]);
  }

  #pixels([x, y]) {
    const { width, height } = this.#svg.getBoundingClientRect();
    return [x * width, y * height];
  }

  #apart(first, second) {
    return Math.hypot(...this.#pixels([first[0] - second[0], first[1] - second[1]]));
  }
}

function reshaped({ before, start, corner, newCorner }, point) {
  if (corner !== undefined) return before.with(corner, point);
  if (newCorner !== undefined) return before.toSpliced(newCorner, 0, point);
  const shift = [0, 1].map((axis) => {
    const values = before.map((other) => other[axis]);
    return clamp(point[axis] - start[axis], -Math.min(...values), 1 - Math.max(...values));
  });
  return before.map(([x, y]) => rounded([x + shift[0], y + shift[1]]));
}
