const ARROWS = { up: "↑", down: "↓", left: "←", right: "→" };
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

function showTotals(recordings, events) {
  const totals = {
    Events: events.length.toLocaleString("en"),
    "In events": formatLength(sum(events, (event) => event.length)),
    Footage: formatLength(sum(recordings, (each) => each.end - each.start - sum(each.gaps ?? [], ([start, end]) => end - start))),
  };
  for (const [name, value] of Object.entries(totals)) {
    byId("totals").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  }
  const clocks = recordings.flatMap((each) => each.clock ?? []).sort(compareClocks);
  if (clocks.length && recordings.every((each) => each.clock)) {
    const [first, last] = [clocks[0], clocks.at(-1)].map(readClock);
    const lastDate = last.date === first.date ? "" : last.date;
    byId("span").textContent = `${first.date} ${formatTime(first.seconds, true)} to ${lastDate} ${formatTime(last.seconds, true)}${last.zone}`;
  } else if (recordings.length === 1) {
    byId("span").textContent = `${formatTime(recordings[0].start)} to ${formatTime(recordings[0].end)}`;
  }
}

function showProblems(problems) {
  const panel = byId("problems");
  const phrases = { failed: "failed", damaged: "damaged", warned: "with a warning", ignored: "passed over" };
  const counts = Object.entries(phrases).map(([status, phrase]) => {
    const { length } = problems.filter((each) => each.status === status);
    return length && `${counted(length, "file")} ${phrase}`;
  });
  panel.hidden = !problems.length;
  panel.querySelector("h2").textContent = counts.filter(Boolean).join(", ");
  for (const { name, message } of problems) {
    const parts = [element("b", {}, name), element("span", { className: "faint" }, message)];
    panel.querySelector("ul").append(element("li", {}, ...parts));
  }
}

/** Returns each recording's button. */
function showFiles(recordings, onPick) {
  byId("files").hidden = recordings.length < 2;
  const rows = recordings.map((recording) => {
    const { start, end, events, label, name } = recording;
    const xOf = (time) => Math.min(199, (200 * (time - start)) / (end - start));
    const [strip, bars] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    strip.setAttribute("viewBox", "0 0 200 1");
    strip.setAttribute("preserveAspectRatio", "none");
    bars.setAttribute("d", events.map((each) => `M${xOf(each.start)} 0v1h${Math.max(1, xOf(each.end) - xOf(each.start))}v-1`).join(""));
    strip.append(bars);
    const count = element("span", { className: "faint small" }, counted(events.length, "event"));
    const button = element("button", { title: name, onclick: () => onPick(recording) }, element("span", { className: "cut" }, label), strip, count);
    byId("files").querySelector("ul").append(element("li", {}, button));
    return [recording, button];
  });
  return new Map(rows);
}

function showCounts(recordings) {
  const counts = recordings.flatMap((each) => each.counts);
  const groups = (rows, key) => [...new Set(rows.map((row) => row[key]))].map((name) => [name, rows.filter((row) => row[key] === name)]);
  const total = (rows) => sum(rows, (row) => row.count).toLocaleString("en");
  const way = ([direction, rows]) => {
    const labels = groups(rows.filter((row) => row.label), "label").map(([label, own]) => `${total(own)} ${label}`);
    const byLabel = element("p", { className: "faint small" }, labels.join(", "));
    return element("div", {}, element("b", {}, total(rows)), ` ${ARROWS[direction]} ${direction}`, byLabel);
  };
  const lines = groups(counts, "line").map(([line, rows]) =>
    element("li", {}, element("p", { className: "faint small" }, line), element("div", { className: "ways" }, ...groups(rows, "direction").map(way))),
  );
  byId("counts").hidden = !lines.length;
  byId("counts").querySelector("ul").replaceChildren(...lines);
}

function showScene({ folder, scene, aspect }) {
  const [figure, scale] = byId("scene").querySelectorAll("figure, .scale");
  const heat = byId("show-heat").checked && scene.ticks.length > 0;
  const paths = byId("show-paths").checked && scene.has_paths;
  const layer = (kind, properties) => element("img", { src: `${folder}${scene.stem}.${kind}`, alt: "", ...properties });
  const names = scene.names.map(({ name, x, y }) =>
    element("span", { className: "cut", style: `left: ${percent(clamp(x, 0.1, 0.9))}; top: ${percent(Math.max(y, 0.1))}` }, name),
  );
  const layers = [
    layer("jpg", { alt: "The empty scene", className: heat || paths ? "dimmed" : "" }),
    heat && layer("heat.png"),
    paths && layer("paths.png"),
    names.length && layer("places.png"),
  ];
  figure.style.setProperty("--aspect", aspect);
  figure.replaceChildren(...layers.filter(Boolean), ...names);
  drawHeatScale(scale, scene.ticks);
  scale.hidden = !heat;
  byId("directions").hidden = !paths;
  byId("show-heat").parentElement.hidden = !scene.ticks.length;
  byId("show-paths").parentElement.hidden = !scene.has_paths;
}
