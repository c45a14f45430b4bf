const data = JSON.parse(document.getElementById("bgcli-data").textContent);
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const percent = (share) => `${100 * share}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Strings among the children become text, and never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function drawHeatScale(scale, ticks) {
  const labels = ticks.map(([place, text]) => element("span", { style: `left: ${percent(place)}` }, text));
  scale.replaceChildren(...labels);
}

/** H:MM:SS, or M:SS under an hour unless it is `full`. */
function formatTime(seconds, full = false) {
  const whole = Math.floor(Math.max(0, seconds) + 1e-6);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const text = parts.map((part) => String(part).padStart(2, "0")).join(":");
  return full ? text : text.replace(/^(00:)?0?/, "");
}

function formatLength(seconds) {
  if (seconds < 9.95) return `${Number(seconds.toFixed(seconds < 0.1 ? 2 : 1))} s`;
  const whole = Math.round(seconds);
  const minutes = Math.round(seconds / 60);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** Returns null if the text is no time, as in 90, 1:30 or 0:01:30. */
function parseTime(text, firstUnit = null) {
  if (!/^\d+(:\d{1,2}){0,2}(\.\d*)?$/.test(text.trim())) return null;
  const parts = text.split(":").map(Number);
  const unit = firstUnit ?? 60 ** (parts.length - 1);
  return parts.reduce((sum, part, index) => sum + (part * unit) / 60 ** index, 0);
}
