// Draws the report. Whatever comes from the journal enters the page as text nodes only.
/* global Chart, document, getComputedStyle, matchMedia */

/** @typedef {[seconds: number, kind: string, subject: string, remarks: string[]]} Moment */
/** @typedef {{id: string, client: string, category: ?string, started: string, ended: string,
 *    calls: number, grade: ?number, is_full: boolean, timeline: Moment[]}} Session */
/** @typedef {{label: string, days: object[]}} Period */

const DAY = 86400000;
const SESSIONS_AT_ONCE = 25;
const CATEGORIES_APART = 7;
const PALETTE = ["#3b78dc", "#e09a2b", "#35a36b", "#9265d6", "#d95b52", "#2ba7b5", "#c95fa5", "#8b95a3"];

/** @param {string} id */
const byId = (id) => document.getElementById(id);
/** @param {string} name */
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
/** @param {number} part @param {number} whole */
const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
/** @param {number} value */
const signed = (value) => (value < 0 ? "" : "+") + value.toFixed(2);

const report = JSON.parse(byId("data").textContent);
const charts = [];
const dates = Object.keys(report.days);
const [first, last] = [dates[0], dates.at(-1)].map(Date.parse);
// Whichever gives a readable number of bars.
const unit = last - first > 420 * DAY ? "month" : last - first > 45 * DAY ? "week" : "day";

/** @param {string} name A tag and its classes, as `td.time`. @param {...(Node|string)} children */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  children.forEach((child) => made.append(child));
  return made;
}

/** Our own prose, with what is in backticks as code. @param {string} text */
const prose = (text) => element("p", ...text.split("`").map((part, at) => (at % 2 ? element("code", part) : part)));

/** Every day, week or month, the empty ones too. @returns {Period[]} */
function periods() {
  const all = new Map();
  for (let time = first; time <= last; time += DAY) {
    const date = new Date(time);
    const monday = new Date(time - ((date.getUTCDay() + 6) % 7) * DAY);
    const style = unit === "month" ? { year: "numeric", month: "short" } : { month: "short", day: "numeric" };
    const start = unit === "week" ? monday : date;
    const key = start.toISOString().slice(0, unit === "month" ? 7 : 10);
    if (!all.has(key)) {
      all.set(key, { label: start.toLocaleDateString("en", { ...style, timeZone: "UTC" }), days: [] });
    }
    const day = report.days[date.toISOString().slice(0, 10)];
    if (day) all.get(key).days.push(day);
  }
  return [...all.values()];
}

/** @param {string} id @param {string} type @param {string[]} labels @param {object[]} datasets @param {object} y */
function overTime(id, type, labels, datasets, y = {}) {
  const stacked = type === "bar";
  const options = {
    plugins: { legend: { display: datasets.length > 1, position: "bottom", labels: { boxWidth: 10, boxHeight: 10 } } },
    interaction: { mode: "index", intersect: false },
    scales: {
      x: { stacked, grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 6 } },
      y: { stacked, min: 0, suggestedMax: 1, ticks: { precision: 0, maxTicksLimit: 6 }, ...y },
    },
  };
  charts.push(new Chart(byId(id), { type, data: { labels, datasets }, options }));
}

function drawMeasures() {
  const all = periods();
  const labels = all.map((period) => period.label);
  const sums = (pick) => all.map((period) => period.days.reduce((sum, day) => sum + (pick(day) ?? 0), 0));
  const bars = (label, pick, backgroundColor) => ({ label, data: sums(pick), backgroundColor, maxBarThickness: 36 });
  const [errors, repeated] = [sums((day) => day.errors), sums((day) => day.repeated_errors)];
  const rate = errors.map((count, at) => (count ? Math.round((100 * repeated[at]) / count) : null));
  const line = { borderColor: colour("violet"), backgroundColor: colour("violet"), borderWidth: 2, pointRadius: 2, clip: false };
  overTime("errors", "line", labels, [{ label: "Repeated, %", data: rate, spanGaps: true, ...line }], {
    max: 100,
    ticks: { stepSize: 25, callback: (value) => `${value}%` },
  });
  overTime("rotations", "bar", labels, [bars("Rotations", (day) => day.rotations, colour("green"))]);
  overTime("interventions", "bar", labels, [
    bars("Known situation", (day) => day.known_interventions, colour("amber")),
    bars("New situation", (day) => day.new_interventions, colour("blue")),
  ]);
  const names = Object.entries(report.total.categories).sort((a, b) => b[1] - a[1]).map(([name]) => name);
  const ofAll = (some) => (day) => some.reduce((sum, name) => sum + (Object.hasOwn(day.categories, name) ? day.categories[name] : 0), 0);
  const groups = names.slice(0, CATEGORIES_APART).map((name) => [name, [name]]);
  if (names.length > CATEGORIES_APART) groups.push(["others", names.slice(CATEGORIES_APART)]);
  if (groups.length) {
    overTime("categories", "bar", labels, groups.map(([label, some], at) => bars(label, ofAll(some), PALETTE[at])));
    charts.at(-1).options.plugins.legend.display = true;
    charts.at(-1).update();
  } else {
    byId("categories")?.parentNode.replaceWith(prose("No session has had a category. `checkrail next --claim` records one."));
  }
}

function drawLessons() {
  const measured = report.lessons.filter((lesson) => lesson.interval).sort((a, b) => b.effect - a.effect);
  const rest = report.lessons.length - measured.length;
  const why = report.lessons.length
    ? `Not measured yet: ${rest}. Measuring needs \`withhold = true\` under [lessons], and some matches.`
    : "This project has no lessons.";
  const [canvas, note] = [element("canvas"), prose(why)];
  const frame = element("div.chart", canvas);
  byId("lessons").replaceChildren(...(measured.length ? [frame] : []), ...(rest || !measured.length ? [note] : []));
  if (!measured.length) return;
  frame.style.height = `${measured.length * 22 + 50}px`;
  const colours = measured.map((lesson) => colour({ helpful: "green", harmful: "red" }[lesson.verdict] ?? "grey"));
  const describe = ({ dataIndex }) => {
    const { effect, interval, draws, verdict } = measured[dataIndex];
    return `${signed(effect)} (${interval.map(signed).join(" to ")}), ${draws} draws, ${verdict ?? "undecided"}`;
  };
  const points = { type: "line", data: measured.map((it) => it.effect), showLine: false, backgroundColor: colour("text") };
  const intervals = { data: measured.map((it) => it.interval), backgroundColor: colours, barThickness: 6, borderRadius: 3, borderSkipped: false };
  const options = {
    indexAxis: "y",
    interaction: { mode: "index", axis: "y", intersect: false },
    plugins: { legend: { display: false }, tooltip: { filter: (item) => item.datasetIndex === 1, callbacks: { label: describe } } },
    scales: {
      x: { position: "top", grid: { color: ({ tick }) => colour(tick.value === 0 ? "faint" : "line") } },
      y: { grid: { display: false }, ticks: { autoSkip: false } },
    },
  };
  charts.push(new Chart(canvas, { type: "bar", data: { labels: measured.map((it) => it.name), datasets: [points, intervals] }, options }));
}

function drawCharts() {
  charts.splice(0).forEach((chart) => chart.destroy());
  Object.assign(Chart.defaults, { color: colour("faint"), borderColor: colour("line"), animation: false, maintainAspectRatio: false });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  drawMeasures();
  drawLessons();
}

function showRules() {
  const row = ({ rule, refused, asked, approved, exception }) => {
    const name = element("td", element("code", rule));
    if (exception) {
      name.append(prose("You approve it every time. To stop being asked, put this in checkrail.toml and run `checkrail trust`:"), element("pre", exception));
    }
    const counts = [refused, asked, asked ? `${approved} (${percent(approved, asked)})` : "–"];
    return element("tr", name, ...counts.map((count) => element("td", count.toLocaleString())));
  };
  const head = element("tr", ...["Rule", "Refused", "Asked", "Approved anyway"].map((title) => element("th", title)));
  byId("rules").append(report.rules.length ? element("table", head, ...report.rules.map(row)) : element("p", "Nothing was stopped."));
}

/** @param {Session} session */
function timeline(session) {
  const table = element("table");
  for (const [seconds, kind, subject, remarks] of session.timeline) {
    const time = new Date(Date.parse(session.started) + seconds * 1000).toLocaleTimeString();
    const what = element("td", element("code", subject), ...remarks.map((remark) => element("p", remark)));
    table.append(element("tr", element("td.time", time), element(`td.kind.${kind}`, kind), what));
  }
  const rest = session.is_full ? "" : "The calls that passed are left out of older sessions; `checkrail log --session ID` has them.";
  return [element("p", `Session ${session.id}.`), prose(rest), table];
}

/** @param {Session} session */
function sessionRow(session) {
  const length = Math.max(1, (Date.parse(session.ended) - Date.parse(session.started)) / 1000);
  const strip = element("div.strip");
  // Marks of one kind at one place would only cover each other.
  const marks = new Map(session.timeline.map(([seconds, kind]) => [`${kind} ${Math.round((198 * Math.min(seconds, length)) / length) / 2}`, kind]));
  for (const [key, kind] of [...marks].sort((a, b) => (b[1] === "call") - (a[1] === "call"))) {
    strip.appendChild(element(`i.${kind}`)).style.left = `${key.split(" ")[1]}%`;
  }
  const started = new Date(session.started).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const prompt = session.timeline.find(([, kind]) => kind === "prompt")?.[2];
  const about = [session.client, session.category, prompt].filter(Boolean).join(" · ");
  const size = session.grade === null ? "validations" : `${session.calls} calls, grade ${session.grade.toFixed(2)}`;
  const row = element("details", element("summary", element("span", started), element("span", about), element("span", size), strip));
  row.addEventListener("toggle", () => row.append(...timeline(session)), { once: true });
  return row;
}

function showSessions() {
  let waiting = [];
  const showMore = () => {
    byId("sessions").append(...waiting.splice(0, SESSIONS_AT_ONCE).map(sessionRow));
    byId("more").hidden = !waiting.length;
    byId("more").textContent = `Show more (${waiting.length.toLocaleString()} left)`;
  };
  const filter = () => {
    const wanted = byId("search").value.trim().toLowerCase();
    const text = (it) => [it.id, it.client, it.category, ...it.timeline.flat(2)].join(" ").toLowerCase();
    waiting = report.sessions.filter((session) => !wanted || text(session).includes(wanted));
    byId("sessions").replaceChildren(...(waiting.length ? [] : [element("p", "No session matches.")]));
    showMore();
  };
  byId("legend").append(...["prompt", "call", "failed", "asked", "approved", "refused", "rotation"].map((kind) => element(`span.${kind}`, kind)));
  byId("more").addEventListener("click", showMore);
  byId("search").addEventListener("input", filter);
  filter();
}

const covered = dates.length ? `${dates[0]} to ${dates.at(-1)}, charted by ${unit}` : null;
byId("scope").textContent = [report.project ?? "Every project", covered].filter(Boolean).join(" · ");
byId("empty").hidden = dates.length > 0;
byId("filled").hidden = dates.length === 0;
if (dates.length) {
  const total = report.total;
  const totals = {
    Sessions: total.sessions,
    "Tool calls": total.calls,
    "Errors that repeat": percent(total.repeated_errors, total.errors),
    Refused: report.sessions.flatMap((it) => it.timeline).filter(([, kind]) => kind === "refused").length,
    Rotations: total.rotations,
    Interventions: total.known_interventions + total.new_interventions,
  };
  for (const [title, value] of Object.entries(totals)) {
    byId("totals").append(element("div", element("dt", title), element("dd", value.toLocaleString())));
  }
  showRules();
  showSessions();
  drawCharts();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
}
