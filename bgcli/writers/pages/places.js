/*
 * A place has a `kind`, a `name`, `points` in the source's pixels, and the `values` that were typed
 * for it. A rectangle `is_box`, and has four corners. A mask image has a `file` and no points.
 */
const AREA_HINT = "Drag a rectangle, or click the corners of a polygon and then its first corner again.";
const KINDS = {
  roi: { title: "Watch", option: "roi", isArea: true, hint: `Only what moves here counts. ${AREA_HINT}` },
  ignore: { title: "Ignore", option: "ignore", isArea: true, hint: `What moves here never counts. ${AREA_HINT}` },
  zone: { title: "Zone", option: "zone", isArea: true, isNamed: true, hint: `Events and tracks are marked with it. ${AREA_HINT}` },
  line: { title: "Line", option: "line", isNamed: true, hint: "What crosses it is counted. Drag from one end to the other." },
  ground: {
    title: "Ground",
    option: "ground",
    values: ["across", "along"],
    hint: "For real units in a slanted view, click four points on the ground and type where each really lies.",
  },
  length: {
    title: "Length",
    option: "ground",
    values: ["real length"],
    hint: "For real units in a view from above, drag along something and type how long it really is.",
  },
};

const boxCorners = ([x1, y1], [x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
}

const letterOf = (point, places) => String.fromCharCode(65 + places.filter(({ kind }) => kind === "ground").indexOf(point));

function freeName(places, kind) {
  let number = 1;
  while (places.some((place) => place.kind === kind && place.name === `${kind}${number}`)) number++;
  return `${kind}${number}`;
}

/** What bgcli would refuse, in words. */
function faultsOf(places) {
  const faults = new Set();
  const ofKind = (kind) => places.filter((place) => place.kind === kind);
  for (const place of places) {
    const { kind, points, values } = place;
    const name = place.name.trim();
    if (KINDS[kind].isNamed) {
      if (!name || /[=;\p{C}]|[^\S ]/u.test(name)) faults.add(`Each ${kind} needs a name, with no = or ; in it.`);
      else if (ofKind(kind).some((other) => other !== place && other.name.trim() === name)) faults.add(`Two ${kind}s are called ${name}.`);
    }
    const { left, top, right, bottom } = boundsOf(points);
    const sides = [right - left, bottom - top];
    if (points.length > 1 && !(KINDS[kind].isArea ? sides.every(Boolean) : sides.some(Boolean))) {
      faults.add(`${name || KINDS[kind].title} has no size; pull its points apart.`);
    }
    if (kind === "ground" && values.includes("")) faults.add("Type where each ground point really lies.");
    if (kind === "length" && !(Number(values[0]) > 0)) faults.add("Type the real length.");
  }
  const [ground, lengths] = [ofKind("ground").length, ofKind("length").length];
  if (lengths + Boolean(ground) > 1) faults.add("Keep either one length or the ground points.");
  else if (ground && ground < 4) faults.add(`The ground needs ${counted(4 - ground, "more point")}.`);
  return [...faults];
}

/** The value of its option. */
function spell(place, inPercent) {
  const { left, top, right, bottom } = boundsOf(place.points);
  const numbers = place.is_box ? [left, top, right - left, bottom - top] : place.points.flat();
  // Rounded down, so that no sum of them lies outside the frame.
  const share = (number, index) => `${Math.floor((1e5 * number) / (index % 2 ? data.height : data.width)) / 1e3}%`;
  const where = place.file ?? numbers.map(inPercent ? share : (number) => Number(number.toFixed(2))).join(",");
  if (KINDS[place.kind].isNamed) return `${place.name.trim()}=${where}`;
  return place.values.length ? `${where}=${place.values.map(Number).join(",")}` : where;
}

function byOption(places) {
  const options = [...new Set(Object.values(KINDS).map((kind) => kind.option))];
  return options.map((option) => [option, places.filter((place) => KINDS[place.kind].option === option)]);
}

/** The places, within the rest of the config that the page began from. */
function configText(places, inPercent) {
  const entry = (place) => {
    const remark = KINDS[place.kind].isNamed ? "" : place.name.replace(/\p{C}/gu, "").trim();
    return `  ${JSON.stringify(spell(place, inPercent))},${remark && `  # ${remark}`}\n`;
  };
  const lists = byOption(places).map(([option, own]) => (own.length ? `${option} = [\n${own.map(entry).join("")}]\n` : ""));
  return data.config_around.join(lists.join(""));
}

/** Double quotes suit Windows' shells too, so they are used wherever they are safe. */
function quoted(word) {
  if (/^[\w%=,.:\/+-]+$/.test(word)) return word;
  return /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;
}

function optionsText(places, inPercent) {
  return byOption(places)
    .flatMap(([option, own]) => own.map((place) => `--${option} ${quoted(spell(place, inPercent))}`))
    .join(" ");
}
