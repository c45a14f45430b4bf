const MOVE_HINT = "Choose what to draw, or drag a shape or its corners. A right click removes a corner, and Delete a shape.";
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The places, their list, their history, and the text that comes of them. */
class Editor {
  constructor(places) {
    Object.assign(this, { places, chosen: null, tool: null, history: [] });
    this.drawing = new Drawing(byId("drawing"), this);
    this.tools = new Map([null, ...Object.keys(KINDS)].map((kind) => [kind, this.newTool(kind)]));
    byId("tools").append(...this.tools.values());
    this.takeUp(null);
    this.rebuild();
    this.saved = this.history.at(-1);
  }

  newTool(kind) {
    const swatch = kind && element("span", { className: `swatch ${kind}` });
    return element("button", { onclick: () => this.takeUp(kind) }, swatch, KINDS[kind]?.title ?? "Move");
  }

  takeUp(tool) {
    this.tool = tool;
    for (const [kind, button] of this.tools) button.ariaPressed = String(kind === tool);
    byId("hint").textContent = KINDS[tool]?.hint ?? MOVE_HINT;
    this.drawing.cancel();
  }

  add(points, isBox = false) {
    const kind = this.tool;
    const { isNamed, values = [] } = KINDS[kind];
    const name = isNamed ? freeName(this.places, kind) : "";
    this.chosen = { kind, name, points, is_box: isBox, values: values.map(() => "") };
    this.places.push(this.chosen);
    const needsMore = kind === "ground" && this.places.filter((place) => place.kind === kind).length < 4;
    this.takeUp(needsMore ? kind : null);
    this.rebuild();
    if (!isNamed && !values.length) return;
    const field = byId("places").querySelector(".chosen input");
    field.focus({ preventScroll: true });
    field.select();
  }

  remove(place) {
    this.places = this.places.filter((other) => other !== place);
    this.chosen = null;
    this.rebuild();
  }

  choose(place) {
    this.chosen = place;
    [...byId("places").children].forEach((row, index) => row.classList.toggle("chosen", this.places[index] === place));
    this.drawing.draw();
  }

  undo() {
    if (this.history.length < 2) return;
    this.history.pop();
    this.places = JSON.parse(this.history.at(-1));
    this.chosen = null;
    this.rebuild();
  }

  rebuild() {
    byId("places").replaceChildren(...this.places.map((place) => this.newRow(place)));
    byId("none").hidden = this.places.length > 0;
    this.choose(this.chosen);
    this.commit();
  }

  newRow(place) {
    const { title, isNamed, values } = KINDS[place.kind];
    const field = (label, value, keep, more) => {
      const oninput = ({ target }) => {
        keep(target.value);
        this.show();
      };
      const onfocus = () => this.choose(place);
      return element("input", { ariaLabel: label, placeholder: label, value, oninput, onfocus, onchange: () => this.commit(), ...more });
    };
    const fields = values
      ? values.map((label, index) => field(label, place.values[index], (text) => (place.values[index] = text), { type: "number", step: "any" }))
      : [field(isNamed ? "name" : "name, if you like", place.name, (text) => (place.name = text))];
    return element(
      "li",
      { className: place.kind },
      element("span", { className: "swatch" }),
      element("span", { className: "kind" }, place.kind === "ground" ? `Point ${letterOf(place, this.places)}` : title),
      ...fields,
      place.file && element("span", { className: "cut faint small", title: "A mask image is kept as it is" }, place.file),
      element("button", { ariaLabel: "Delete", title: "Delete", onclick: () => this.remove(place) }, "×"),
    );
  }

  /** A change is complete, so that it can be undone. */
  commit() {
    const snapshot = JSON.stringify(this.places);
    if (snapshot !== this.history.at(-1)) this.history.push(snapshot);
    byId("undo").disabled = this.history.length < 2;
    this.show();
  }

  show() {
    const faults = faultsOf(this.places);
    const inPercent = byId("percentages").checked;
    byId("faults").replaceChildren(...faults.map((fault) => element("li", {}, fault)));
    byId("config").value = faults.length ? "" : configText(this.places, inPercent);
    byId("options").value = faults.length ? "" : optionsText(this.places, inPercent);
    byId("save").disabled = faults.length > 0;
    byId("copy").disabled = !byId("options").value;
    byId("copy").textContent = "Copy";
    this.drawing.draw();
  }

  onKey(press) {
    const { chosen, drawing } = this;
    if (press.target.matches("input:not([type=checkbox]), textarea")) {
      if (press.key === "Enter" || press.key === "Escape") drawing.svg.focus({ preventScroll: true });
      return;
    }
    if (press.key === "Escape") this.takeUp(null);
    else if (press.key === "Enter" && drawing.corners.length) drawing.finish();
    else if (press.key.toLowerCase() === "z" && (press.ctrlKey || press.metaKey)) this.undo();
    else if (chosen && ["Delete", "Backspace"].includes(press.key)) this.remove(chosen);
    else if (chosen && NUDGES[press.key]) {
      chosen.points = shifted(chosen.points, ...NUDGES[press.key]);
      this.commit();
    } else return;
    press.preventDefault();
  }
}

byId("percentages").checked = data.in_percent;
const editor = new Editor(data.places);
const keep = () => (editor.saved = editor.history.at(-1));

addEventListener("keydown", (press) => editor.onKey(press));
addEventListener("beforeunload", (leave) => editor.saved !== editor.history.at(-1) && leave.preventDefault());
byId("undo").onclick = () => editor.undo();
byId("percentages").onchange = () => editor.show();
byId("config").oncopy = byId("options").oncopy = keep;
byId("save").onclick = () => {
  const href = `data:application/toml;charset=utf-8,${encodeURIComponent(byId("config").value)}`;
  element("a", { href, download: data.config_name }).click();
  keep();
};
byId("copy").onclick = async () => {
  byId("options").select();
  await navigator.clipboard.writeText(byId("options").value);
  byId("copy").textContent = "Copied";
  keep();
};

const span = `from ${formatTime(data.start)} to ${formatTime(data.end)}`;
byId("show-heat").nextElementSibling.textContent = `${data.ticks.length ? "Time in motion" : "Nothing moved"} ${span}`;
byId("show-heat").onchange = ({ target }) => (byId("heat").hidden = !target.checked);
drawHeatScale(document.querySelector(".scale"), data.ticks);
document.querySelector(".scale").hidden = byId("show-heat").hidden = !data.ticks.length;
