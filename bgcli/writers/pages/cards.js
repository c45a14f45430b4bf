const LEAST_CARD_WIDTH = 280;
const ABOUT_HEIGHT = 104;
const GAP = 14;

const baseName = (path) => path.split(/[\\/]/).pop();
const fileOf = (event, kind) => `event-${String(event.number).padStart(4, "0")}.${kind}`;

/** The grid of events. Only the cards near the window exist, so their number does not matter. */
class Cards {
  constructor(grid, aspect, onPick) {
    Object.assign(this, { grid, aspect, onPick, events: [], made: new Map(), current: null });
    addEventListener("scroll", () => this.fill(), { passive: true });
    addEventListener("resize", () => this.layOut());
  }

  show(events) {
    this.events = events;
    this.layOut();
  }

  layOut() {
    const room = this.grid.clientWidth + GAP;
    this.columns = Math.max(1, Math.floor(room / (LEAST_CARD_WIDTH + GAP)));
    this.width = Math.floor(room / this.columns - GAP);
    this.height = Math.round((this.width - 2) / clamp(this.aspect, 1, 2.4)) + ABOUT_HEIGHT + 2;
    const rows = Math.ceil(this.events.length / this.columns);
    this.grid.style.cssText = `height: ${rows * (this.height + GAP)}px; --about-height: ${ABOUT_HEIGHT}px;
      --card-width: ${this.width}px; --card-height: ${this.height}px`;
    this.fill();
  }

  fill() {
    const { columns, events, made } = this;
    const top = -this.grid.getBoundingClientRect().top;
    const rowAt = (y) => Math.floor(y / (this.height + GAP));
    const first = Math.max(0, rowAt(top) - 2) * columns;
    const last = Math.min(events.length, Math.max(0, rowAt(top + innerHeight) + 3) * columns);
    const wanted = new Map(events.slice(first, last).map((event, index) => [event, first + index]));
    const current = events.indexOf(this.current);
    if (current >= 0) wanted.set(this.current, current); // it may be playing
    for (const [event, card] of made) {
      if (wanted.has(event) || card.contains(document.fullscreenElement)) continue;
      card.remove();
      made.delete(event);
    }
    for (const [event, index] of wanted) {
      if (!made.has(event)) made.set(event, this.grid.appendChild(this.newCard(event)));
      const card = made.get(event);
      card.style.left = `${(index % columns) * (this.width + GAP)}px`;
      card.style.top = `${Math.floor(index / columns) * (this.height + GAP)}px`;
      card.ariaCurrent = String(event === this.current);
    }
  }

  /** Bring an event's card into view, below a bar of this height. */
  select(event, barHeight) {
    this.current = event;
    this.fill();
    const card = this.made.get(event);
    card.style.scrollMargin = `${barHeight + 8}px 0 8px`;
    card.scrollIntoView({ block: "nearest" });
    card.focus({ preventScroll: true });
    this.fill();
  }

  /** Move the video to the current card. */
  takeIn(video) {
    this.made.get(this.current).querySelector(".view").append(video);
  }

  newCard(event) {
    const { recording } = event;
    const picture = (kind, alt) => element("img", { src: recording.folder + fileOf(event, kind), alt, decoding: "async" });
    const line = (...parts) => element("p", { className: "cut" }, ...parts);
    const faint = (text) => element("span", { className: "faint small" }, text);
    const badge = (className, text) => element("span", { className }, text);
    const [left, top, width, height] = (event.box ?? []).map(percent);
    const frame = element(
      "div",
      { className: "frame", style: `--aspect: ${recording.aspect}` },
      picture("wide.jpg", `Event ${event.number}`),
      event.box && element("div", { className: "box", style: `left: ${left}; top: ${top}; width: ${width}; height: ${height}` }),
    );
    const tags = [...event.labels, ...event.zones].map((name) => element("span", { className: "tag small" }, name));
    const size = event.size ? `${Number((100 * event.size).toPrecision(2))}% of the view` : "";
    const details = [event.tracks && counted(event.tracks, "track"), size].filter(Boolean);
    const within = event.file_time === event.shownTime ? "" : `${formatTime(event.file_time)} in `;
    const about = element(
      "div",
      {},
      line(element("time", {}, formatTime(event.shownTime, Boolean(event.clock))), event.date && faint(event.date)),
      line(faint(details.join(" · "))),
      event.file && element("p", { className: "cut faint small", title: event.file }, within + event.fileLabel),
      tags.length && line(...tags),
    );
    return element(
      "article",
      { className: "card", tabIndex: -1, onclick: (click) => click.target.tagName !== "VIDEO" && this.onPick(event) },
      element("div", { className: "view" }, frame, badge("number", `#${event.number}`), badge("length", formatLength(event.length))),
      element("div", { className: "about" }, event.box && picture("close.jpg", "Close view"), about),
    );
  }
}

/** The one video, which moves from card to card. */
class Player {
  constructor(onEnded) {
    this.video = element("video", { controls: true, playsInline: true, onended: onEnded });
    this.notice = element("p", { className: "notice small" });
    this.video.onerror = () => this.video.replaceWith(this.notice);
  }

  get isOpen() {
    return this.video.isConnected;
  }

  play(event) {
    const { folder, clips } = event.recording;
    const name = clips ? clips + fileOf(event, "mp4") : fileOf(event, "preview.mp4");
    this.notice.remove();
    this.notice.textContent = `Cannot play ${name}. Has it been moved?`;
    this.video.src = folder + name;
    this.video.play().catch(() => {}); // the next clip may have been asked for already
  }

  toggle() {
    if (this.video.paused) this.video.play();
    else this.video.pause();
  }

  set speed(speed) {
    this.video.defaultPlaybackRate = this.video.playbackRate = speed;
  }

  close() {
    this.video.pause();
    this.video.remove();
  }
}
