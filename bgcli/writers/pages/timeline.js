const DAY = 86400;
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY];

/** The date and the time of day that the camera's clock showed, in whatever zone that was. */
function readClock(text) {
  const [, date = "", time, offset] = text.match(/^(?:(.*)T)?([\d:.]+)(.*)/);
  return { date, seconds: parseTime(time, 3600), zone: offset && ` UTC${offset}`.replace("+00:00", "") };
}

/** As text they would be out of order when summer time ends. One without a date stays in place. */
function compareClocks(a, b) {
  return Date.parse(a) - Date.parse(b) || 0;
}

/** What turns a recording's times into times of day; null unless its clock runs evenly. */
function clockShift(recording) {
  if (!recording.clock) return null;
  const [first, last] = recording.clock.map((text) => readClock(text).seconds);
  const drift = Math.abs(last - first - (recording.end - recording.start)) % DAY;
  return Math.min(drift, DAY - drift) < 5 ? first - recording.start : null;
}

/** One recording's motion and events. A click picks an event, and a drag picks a stretch. */
class Timeline {
  constructor(canvas, onEvent, onStretch) {
    this.canvas = canvas;
    let pressed = null;
    const stretchTo = ({ offsetX }) =>
      Math.abs(offsetX - pressed) < 5 ? null : [pressed, offsetX].sort((a, b) => a - b).map((x) => this.timeAt(x));
    canvas.onpointerdown = (pointer) => {
      pressed = pointer.offsetX;
      canvas.setPointerCapture(pointer.pointerId);
    };
    canvas.onpointermove = (pointer) => pressed !== null && this.draw(stretchTo(pointer));
    canvas.onpointerup = (pointer) => {
      if (pressed === null) return;
      const stretch = stretchTo(pointer);
      if (stretch) onStretch(this.recording, stretch);
      else if (this.events.length) onEvent(this.nearest(this.timeAt(pointer.offsetX)));
    };
    canvas.onlostpointercapture = () => {
      pressed = null;
      this.draw();
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw();
  }

  show(recording, events, current, stretch) {
    Object.assign(this, { recording, events, current, stretch });
    this.draw();
  }

  timeAt(x) {
    const { start, end } = this.recording;
    return start + clamp(x / this.canvas.clientWidth, 0, 1) * (end - start);
  }

  nearest(time) {
    const distance = (event) => Math.max(event.start - time, time - event.end);
    return this.events.reduce((best, event) => (distance(event) < distance(best) ? event : best));
  }

  draw(stretch = this.stretch) {
    const { canvas, recording } = this;
    if (!recording) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const use = (colour) => (pen.fillStyle = style.getPropertyValue(colour));
    const xOf = (time) => ((time - recording.start) / (recording.end - recording.start)) * width;
    const fillSpan = (start, end, top, depth) =>
      pen.fillRect(Math.min(xOf(start), width - 2), top, Math.max(2, xOf(end) - xOf(start)), depth);
    const floor = height - 40;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.fontFamily}`;

    for (const [time, label] of this.ticks(width)) {
      use("--well");
      pen.fillRect(xOf(time), 0, 1, floor + 24);
      use("--faint");
      const half = pen.measureText(label).width / 2;
      pen.fillText(label, clamp(xOf(time) - half, 0, width - 2 * half), height - 3);
    }
    use("--trace");
    pen.moveTo(0, floor);
    recording.activity.forEach((level, index, { length }) => {
      for (const side of [0, 1]) pen.lineTo(((index + side) / length) * width, floor * (1 - level / 100));
    });
    pen.lineTo(width, floor);
    pen.fill();

    use("--well");
    pen.fillRect(0, floor + 4, width, 16);
    for (const [start, end] of recording.gaps ?? []) pen.clearRect(xOf(start), floor + 4, xOf(end) - xOf(start), 16);
    use("--edge");
    for (const event of recording.events) fillSpan(event.start, event.end, floor + 4, 16);
    use("--accent");
    for (const event of this.events) fillSpan(event.start, event.end, floor + 4, 16);
    pen.globalAlpha = 0.18;
    if (stretch) fillSpan(...stretch, 0, floor + 20);
    pen.globalAlpha = 1;
    use("--ink");
    if (this.current?.recording === recording) fillSpan(this.current.start, this.current.end, floor + 2, 20);
  }

  ticks(width) {
    const { start, end } = this.recording;
    const shift = clockShift(this.recording);
    const least = ((end - start) * 90) / Math.max(width, 90);
    const step = TICKS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
    const ticks = [];
    for (let shown = Math.ceil((start + shift) / step) * step; shown <= end + shift; shown += step) {
      const ofDay = formatTime(shown % DAY, true).slice(0, step < 60 ? 8 : 5);
      const byClock = step < DAY ? ofDay : `day ${1 + Math.floor(shown / DAY)}`;
      ticks.push([shown - shift, shift === null ? formatTime(shown) : byClock]);
    }
    return ticks;
  }
}
