const { recordings, problems } = data;
const form = byId("filters");
const fields = form.elements;
const events = listEvents();
const byClock = events.length > 0 && events.every((event) => event.clock);

/** `file` and `stretch` are the filters that the form does not hold. */
const state = { shown: events, current: null, file: null, stretch: null, playsAll: false, scene: null };

/** All events in the order of their times, each with what the page works out for it. */
function listEvents() {
  const names = new Set(recordings.map((each) => baseName(each.name)));
  for (const recording of recordings) {
    recording.label = names.size === recordings.length ? baseName(recording.name) : recording.name;
    for (const event of recording.events) {
      const clock = event.clock && readClock(event.clock);
      event.recording = recording;
      event.length = event.end - event.start;
      event.shownTime = clock ? clock.seconds : event.start;
      event.date = clock?.date;
      event.fileLabel = event.file ? baseName(event.file) : recording.label;
      if (recordings.length > 1) event.file ??= recording.name;
    }
  }
  const all = recordings.flatMap((each) => each.events);
  if (recordings.length > 1 && all.every((event) => event.date)) all.sort((a, b) => compareClocks(a.clock, b.clock));
  all.forEach((event, index) => (event.time = index));
  return all;
}

function compare(a, b) {
  return a < b ? -1 : Number(a > b);
}

function matchesFilters() {
  const [from, to] = [fields.from, fields.to].map(({ value }) => parseTime(value, byClock ? 3600 : null));
  const [seconds, size, zone, label] = [fields.seconds, fields.size, fields.zones, fields.labels].map(({ value }) => value);
  const overlaps = (start, length, [first, last]) => start + length > (first ?? -Infinity) && start <= (last ?? Infinity);
  const pastMidnight = byClock && from !== null && to !== null && from > to;
  const spans = pastMidnight ? [[from, null], [null, to]] : [[from, to]];
  if (byClock) spans.push([DAY + (pastMidnight ? 0 : from), DAY + (to ?? DAY)]); // an event may last into the next day
  return (event) =>
    spans.some((span) => overlaps(byClock ? event.shownTime : event.start, event.length, span)) &&
    (!state.file || event.recording === state.file) &&
    (!state.stretch || overlaps(event.start, event.length, state.stretch)) &&
    event.length >= seconds - 1e-6 &&
    100 * event.size >= Number(size) &&
    (!zone || event.zones.includes(zone)) &&
    (!label || event.labels.includes(label));
}

function applyFilters() {
  const order = fields.order.value;
  const key = order.replace("-", "");
  const valueOf = (event) => (Array.isArray(event[key]) ? event[key].join() || "\uffff" : event[key]);
  const sign = order.startsWith("-") ? -1 : 1;
  state.shown = events.filter(matchesFilters()).sort((a, b) => sign * compare(valueOf(a), valueOf(b)));
  if (!state.shown.includes(state.current)) {
    state.current = cards.current = null;
    stop();
  }
  const all = counted(events.length, "event");
  byId("matching").value = state.shown.length < events.length ? `${state.shown.length.toLocaleString("en")} of ${all}` : all;
  byId("play-all").disabled = !state.shown.length;
  byId("nothing").hidden = state.shown.length > 0;
  for (const [recording, button] of fileButtons) button.ariaPressed = String(recording === state.file);
  showCounts(state.file ? [state.file] : recordings);
  showRecording();
  cards.show(state.shown);
}

/** The timeline and the scene are those of the chosen file, or else of the current event's. */
function showRecording() {
  const recording = state.file ?? (state.current ?? state.shown[0])?.recording ?? recordings[0];
  if (!recording) return;
  const own = state.shown.filter((event) => event.recording === recording);
  timeline.show(recording, own, state.current, state.stretch);
  if (recordings.length > 1) byId("timeline").querySelector("h2").textContent = recording.label;
  if (state.scene !== recording) showScene((state.scene = recording));
}

function select(event, plays) {
  state.current = event;
  showRecording();
  cards.select(event, getComputedStyle(form).position === "sticky" ? form.offsetHeight : 0);
  if (!plays) return;
  if (!document.fullscreenElement) cards.takeIn(player.video); // moving it would end a full screen
  player.play(event);
}

function step(count) {
  const index = state.shown.indexOf(state.current);
  const next = state.shown[index < 0 ? 0 : clamp(index + count, 0, state.shown.length - 1)];
  if (next && next !== state.current) select(next, player.isOpen);
}

function playNext() {
  if (!state.playsAll) return;
  if (state.current === state.shown.at(-1)) stop();
  else step(1);
}

function setPlaysAll(playsAll) {
  state.playsAll = playsAll;
  byId("play-all").textContent = playsAll ? "Stop" : "Play all";
}

function stop() {
  player.close();
  setPlaysAll(false);
}

function playOrPause() {
  if (player.isOpen) player.toggle();
  else if (state.shown.length) select(state.current ?? state.shown[0], true);
}

function fillScreen() {
  if (document.fullscreenElement) return document.exitFullscreen();
  if (!player.isOpen) playOrPause();
  if (player.isOpen) player.video.requestFullscreen();
}

function onKey(press) {
  const actions = {
    ArrowRight: () => step(1),
    ArrowLeft: () => step(-1),
    ArrowDown: () => step(cards.columns),
    ArrowUp: () => step(-cards.columns),
    Home: () => step(-Infinity),
    End: () => step(Infinity),
    " ": playOrPause,
    Enter: playOrPause,
    Escape: stop,
    f: fillScreen,
    F: fillScreen,
  };
  const presses = press.target.matches("button") && [" ", "Enter"].includes(press.key);
  if (press.ctrlKey || press.altKey || press.metaKey || press.target.matches("input, select") || presses) return;
  if (!actions[press.key] || !events.length) return;
  press.preventDefault();
  press.stopPropagation(); // or the video's own controls would act on it too
  actions[press.key]();
}

function choose(file, stretch) {
  Object.assign(state, { file, stretch });
  applyFilters();
}

function setUpFilters() {
  for (const key of ["zones", "labels"]) {
    const names = [...new Set(events.flatMap((event) => event[key]))].sort();
    fields[key].append(...names.map((name) => new Option(name, name)));
    fields[key].parentElement.hidden = !names.length;
    if (!names.length) fields.order.querySelector(`[value=${key}]`).remove();
  }
  fields.from.placeholder = fields.to.placeholder = byClock ? "hh:mm" : "m:ss";
  form.hidden = byId("keys").hidden = !events.length;
  form.onsubmit = (submit) => submit.preventDefault();
  form.oninput = () => {
    player.speed = Number(fields.speed.value);
    applyFilters();
  };
  form.onreset = (reset) => {
    reset.preventDefault(); // the order and the speed stay
    for (const name of ["from", "to", "seconds", "size", "zones", "labels"]) fields[name].value = "";
    choose(null, null);
  };
  byId("play-all").onclick = () => {
    if (state.playsAll) return stop();
    setPlaysAll(true);
    select(state.current && state.current !== state.shown.at(-1) ? state.current : state.shown[0], true);
  };
}

function setUpScene() {
  byId("overview").hidden = !recordings.length;
  byId(recordings[0]?.scene.has_paths ? "show-paths" : "show-heat").checked = true;
  byId("scene").onchange = () => showScene(state.scene);
  byId("scene").querySelector("figure").onclick = () => {
    byId("overview").classList.toggle("large");
    cards.fill();
  };
}

const player = new Player(playNext);
const cards = new Cards(byId("cards"), events[0]?.recording.aspect ?? 1, (event) => select(event, true));
const timeline = new Timeline(byId("timeline").querySelector("canvas"), (event) => select(event, true), choose);
const fileButtons = showFiles(recordings, (file) => choose(file === state.file ? null : file, null));

byId("nothing").textContent = events.length
  ? "No event matches these filters."
  : `No events: ${recordings.length ? "nothing moved enough to make one" : "no footage was read"}.`;
showTotals(recordings, events);
showProblems(problems);
setUpFilters();
setUpScene();
applyFilters();
addEventListener("keydown", onKey, { capture: true });
// In full screen the video stayed in the card where it began.
document.onfullscreenchange = () => document.fullscreenElement || (player.isOpen && cards.takeIn(player.video));
