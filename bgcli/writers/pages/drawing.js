const NEAR = 8; // screen pixels

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Shows the editor's places over the scene, and turns the pointer's moves into changes of them. */
class Drawing {
  constructor(svg, editor) {
    Object.assign(this, { svg, editor, corners: [], pointer: null, drag: null });
    svg.onpointerdown = (press) => press.button === 0 && this.press(press);
    svg.onpointermove = (move) => this.move(this.pointOf(move));
    svg.onpointerup = (release) => this.release(this.pointOf(release));
    svg.onpointercancel = () => this.cancel();
    svg.oncontextmenu = (click) => this.removeCorner(click);
    new ResizeObserver(() => this.draw()).observe(svg);
  }

  pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    const along = (share, side) => Math.round(clamp(share, 0, 1) * side);
    return [along((clientX - left) / width, data.width), along((clientY - top) / height, data.height)];
  }

  onScreen([x, y]) {
    return [(x * this.svg.clientWidth) / data.width, (y * this.svg.clientHeight) / data.height];
  }

  areNear(...points) {
    const [[x1, y1], [x2, y2]] = points.map((point) => this.onScreen(point));
    return Math.hypot(x2 - x1, y2 - y1) < NEAR;
  }

  targetOf({ target }) {
    return { place: this.editor.places[target.closest("g")?.dataset.place], ...target.dataset };
  }

  press(press) {
    const { editor } = this;
    const from = (this.pointer = this.pointOf(press));
    const { place, corner, after } = editor.tool ? {} : this.targetOf(press);
    press.preventDefault();
    this.svg.focus({ preventScroll: true });
    this.svg.setPointerCapture(press.pointerId);
    if (after) place.points.splice(Number(after) + 1, 0, from);
    const held = after ? Number(after) + 1 : corner && Number(corner);
    this.drag = { from, place, held, points: structuredClone(place?.points) };
    if (!editor.tool) editor.choose(place);
  }

  move(point) {
    this.pointer = point;
    const { from, place, held, points } = this.drag ?? {};
    if (place && held === undefined) {
      place.points = shifted(points, point[0] - from[0], point[1] - from[1]);
    } else if (place) {
      place.points = place.is_box ? boxCorners(point, points[(held + 2) % 4]) : points.with(held, point);
    }
    if (place || this.editor.tool) this.draw();
  }

  release(point) {
    const { editor, drag, corners } = this;
    this.drag = null;
    if (!drag) return;
    if (!editor.tool) return editor.commit();
    const { isArea } = KINDS[editor.tool];
    if (editor.tool === "ground") return editor.add([point]);
    if (!corners.length && !this.areNear(drag.from, point)) {
      return editor.add(isArea ? boxCorners(drag.from, point) : [drag.from, point], Boolean(isArea));
    }
    const isOnEnd = corners.length && [corners[0], corners.at(-1)].some((corner) => this.areNear(corner, point));
    if (!isOnEnd) corners.push(point);
    if (isArea ? isOnEnd : corners.length === 2) this.finish();
    this.draw();
  }

  /** End the line or polygon that is being clicked, if it has enough points. */
  finish() {
    if (this.corners.length >= (KINDS[this.editor.tool]?.isArea ? 3 : 2)) this.editor.add(this.corners);
  }

  cancel() {
    if (this.drag?.place) this.drag.place.points = this.drag.points;
    Object.assign(this, { corners: [], drag: null });
    this.draw();
  }

  removeCorner(click) {
    const { place, corner } = this.targetOf(click);
    if (!corner || place.points.length <= 3) return;
    click.preventDefault();
    place.is_box = false;
    place.points.splice(Number(corner), 1);
    this.editor.commit();
  }

  draw() {
    const { places, chosen, tool } = this.editor;
    // Small things lie on large ones, or they could not be reached.
    const cover = ({ kind, points }) => {
      const { left, top, right, bottom } = boundsOf(points);
      return KINDS[kind].isArea && points.length ? (right - left) * (bottom - top) : 0;
    };
    const shapes = places.toSorted((a, b) => cover(b) - cover(a)).map((place) => this.shapeOf(place, place === chosen));
    const handles = shapes.flatMap((shape) => [...shape.querySelectorAll(".chosen circle")]);
    this.svg.classList.toggle("draws", Boolean(tool));
    this.svg.replaceChildren(...shapes, chosen ? this.groupFor(chosen, true, ...handles) : "", this.sketch());
  }

  groupFor(place, isChosen, ...children) {
    const attributes = { class: `${place.kind} ${isChosen ? "chosen" : ""}`, "data-place": this.editor.places.indexOf(place) };
    return svgElement("g", attributes, ...children);
  }

  /** What is being drawn. */
  sketch() {
    const { corners, drag, pointer } = this;
    const kind = this.editor.tool;
    if (!kind || kind === "ground" || !(corners.length || drag)) return "";
    const dragged = () => (KINDS[kind].isArea ? boxCorners(drag.from, pointer) : [drag.from, pointer]);
    return this.shapeOf({ kind, name: "", values: [], points: corners.length ? [...corners, pointer] : dragged(), isSketch: true }, false);
  }

  shapeOf(place, isChosen) {
    const group = this.groupFor(place, isChosen);
    if (place.file) return group;
    const points = place.points.map((point) => this.onScreen(point));
    const { isArea } = KINDS[place.kind];
    const dot = ([cx, cy], r, more) => group.append(svgElement("circle", { cx, cy, r, ...more }));
    for (const layer of ["reach", "halo", "shape"]) group.append(svgElement("polygon", { class: layer, points: points.join(" ") }));
    const { left, top, right, bottom } = boundsOf(points);
    const labelAt = { x: (left + right) / 2, y: Math.max(14, (top + bottom) / 2 + (isArea ? 4 : -12)) };
    group.append(svgElement("text", labelAt, place.kind === "ground" ? letterOf(place, this.editor.places) : place.values[0] ?? place.name));
    points.forEach((point, corner) => {
      const next = points[(corner + 1) % points.length];
      const middle = point.map((value, axis) => (value + next[axis]) / 2);
      if (isChosen && isArea && !place.is_box) dot(middle, 5, { class: "middle", "data-after": corner });
      if (isChosen || !isArea || place.isSketch) dot(point, isChosen ? 7 : 5, { "data-corner": corner });
    });
    return group;
  }
}

/** As far as the frame allows. */
function shifted(points, across, down) {
  const { left, top, right, bottom } = boundsOf(points);
  return points.map(([x, y]) => [x + clamp(across, -left, data.width - right), y + clamp(down, -top, data.height - bottom)]);
}
