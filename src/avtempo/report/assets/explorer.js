const PAGE = 20;
const form = document.getElementById("filters");
const controls = form.elements;
const pane = (id) => document.getElementById(id);
// `turn` tells the latest request from earlier ones that are still unpacking.
const state = { benchmark: null, index: null, matches: [], page: 0, open: -1, turn: 0 };

function chosenSystems() {
  const { systems } = state.index;
  return controls.system.value ? [systems.indexOf(controls.system.value)] : [...systems.keys()];
}

function hasStatus(system, position, status) {
  const flags = state.index.flags[system][position].split(",");
  if (status === "zero") return state.index.values[system][position] === 0;
  return status === "unscored" ? ["failed", "no_media"].includes(flags[0]) : flags.includes(status);
}

// With one system chosen, it is the one that must differ from another.
function differs(systems, position, how) {
  if (how === "graders") return systems.some((system) => hasStatus(system, position, "graders"));
  const values = state.index.values.map((row) => row[position]);
  const least = how === "sharply" ? state.index.scale / 2 : 1e-9;
  const apart = (a, b) => a !== null && b !== null && Math.abs(a - b) >= least;
  return systems.some((system) => values.some((other) => apart(values[system], other)));
}

function matches() {
  const { ids, tasks, questions } = state.index;
  const [task, status, differ] = [controls.task.value, controls.status.value, controls.differ.value];
  const [systems, words] = [chosenSystems(), controls.search.value.trim().toLowerCase()];
  return state.order.filter((position) =>
    (!task || tasks[position] === task) &&
    (!words || `${ids[position]} ${questions[position]}`.toLowerCase().includes(words)) &&
    (!status || systems.some((system) => hasStatus(system, position, status))) &&
    (!differ || differs(systems, position, differ)));
}

function scoreCell(system, position) {
  const { values, flags, digits, scale } = state.index;
  const [value, status] = [values[system][position], flags[system][position].split(",")[0]];
  if (value !== null) {
    const shade = `background:rgb(20 140 70 / ${0.25 * Math.min(1, Math.max(0, value / scale))})`;
    return element("td", { class: "figure", style: shade }, value.toFixed(digits - 1));
  }
  const lacking = ["failed", "no_media"].includes(status);
  return element("td", { class: `figure ${lacking ? "warning" : "quiet"}`, title: status },
    lacking ? status.replace("_", " ") : "–");
}

function address(position) {
  const filters = [...new FormData(form)].filter(([, value]) => value);
  return `#explorer?${new URLSearchParams(position < 0 ? filters : [...filters, ["item", state.index.ids[position]]])}`;
}

function drawList() {
  const { index, page } = state;
  const [systems, total, metrics] = [chosenSystems(), state.matches.length, new Map(index.metrics)];
  const rows = state.matches.slice(page * PAGE, (page + 1) * PAGE).map((position) => element("tr", {
    "data-id": index.ids[position], "aria-current": position === state.open && "true",
    onclick: (event) => {
      event.preventDefault();
      openItem(position, true).then(remember);
    },
  }, element("td", {},
    element("div", {}, element("a", { href: address(position) }, index.ids[position]), " ",
      element("small", {}, `${index.tasks[position]} ${metrics.get(index.tasks[position]) || ""}`)),
    element("small", { title: index.questions[position] }, index.questions[position])),
  systems.map((system) => scoreCell(system, position))));
  const header = element("tr", {}, element("th", {}, "Item"),
    systems.map((system) => element("th", { class: "figure" }, index.systems[system])));
  pane("list").replaceChildren(element("table", {}, element("thead", {}, header), element("tbody", {}, rows)));
  const count = (number) => number.toLocaleString("en");
  const shown = total > PAGE ? `, showing ${count(page * PAGE + 1)} to ${count(page * PAGE + rows.length)}` : "";
  pane("count").textContent = `${count(total)} of ${count(index.ids.length)} items${shown}`;
  pane("earlier").disabled = page === 0;
  pane("later").disabled = (page + 1) * PAGE >= total;
}

async function openItem(position, reveal = false) {
  const turn = ++state.turn;
  state.open = position;
  const focused = pane("list").contains(document.activeElement);
  drawList();
  if (focused) pane("list").querySelector("[aria-current] a")?.focus({ preventScroll: true });
  const nodes = position < 0 ? [element("p", { class: "absent" }, "No item matches these filters.")]
    : await itemView(state.benchmark, state.index, position, chosenSystems());
  if (turn !== state.turn) return;
  pane("item").replaceChildren(...nodes);
  pane("item").dataset.id = state.index.ids[position] ?? "";
  const top = pane("item").getBoundingClientRect().top;
  if (reveal && (top < 0 || top > innerHeight / 2)) pane("item").scrollIntoView();
}

async function loadBenchmark() {
  const benchmark = controls.benchmark.value;
  const index = await unpack(benchmark, "index");
  if (benchmark === state.benchmark || benchmark !== controls.benchmark.value) return;
  const natural = new Intl.Collator("en", { numeric: true }).compare;
  const order = [...index.ids.keys()].sort((a, b) => natural(index.ids[a], index.ids[b]));
  Object.assign(state, { benchmark, index, order, open: -1 });
  for (const [select, names] of [[controls.task, index.metrics.map(([task]) => task)], [controls.system, index.systems]]) {
    select.replaceChildren(new Option("all", ""), ...names.map((name) => new Option(name, name)));
  }
}

function applyFilters(wanted) {
  state.matches = matches();
  const place = Math.max(0, state.matches.indexOf(wanted));
  state.page = Math.floor(place / PAGE);
  return openItem(state.matches[place] ?? -1);
}

function remember() {
  history.replaceState(null, "", address(state.open));
}

// A link such as #explorer?benchmark=trace&status=failed sets the filters, and can name an item.
async function followAddress() {
  const linked = location.hash.startsWith("#explorer?");
  if (!linked && state.index) return;
  const query = new URLSearchParams(linked ? location.hash.slice("#explorer?".length) : "");
  const choose = (control, value) => {
    control.value = value ?? "";
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  };
  choose(controls.benchmark, query.get("benchmark"));
  await loadBenchmark();
  for (const name of ["task", "system", "status", "differ", "search"]) choose(controls[name], query.get(name));
  await applyFilters(state.index.ids.indexOf(query.get("item")));
  if (linked) pane("explorer").scrollIntoView();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", async () => {
  await loadBenchmark();
  await applyFilters(state.open);
  remember();
});
for (const [id, step] of [["earlier", -1], ["later", 1]]) {
  pane(id).addEventListener("click", () => {
    state.page += step;
    drawList();
  });
}
// A link to the address that the page already has changes nothing, and so would not scroll.
document.addEventListener("click", ({ target, defaultPrevented }) => {
  if (!defaultPrevented && location.hash && target.closest("a")?.hash === location.hash) followAddress();
});
addEventListener("hashchange", followAddress);
followAddress();
