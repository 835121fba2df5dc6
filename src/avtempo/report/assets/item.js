const isRecord = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
const isBlank = (value) => value === null || value === "" || (Array.isArray(value) && !value.length);

// A reference or a verdict, whatever its shape: a list of records is a table, and anything else is text.
function readable(value) {
  if (Array.isArray(value) && value.length && value.every(isRecord)) {
    const names = [...new Set(value.flatMap(Object.keys))];
    return table(names, value.map((row) => names.map((name) => isBlank(row[name] ?? null) ? "" : compact(row[name]))));
  }
  return element("pre", {}, compact(value));
}

function compact(value) {
  if (isRecord(value)) return Object.entries(value).map(([name, inner]) => `${name}: ${compact(inner)}`).join(", ");
  if (Array.isArray(value)) return value.map(compact).join(value.every((one) => typeof one === "number") ? ", " : "\n");
  return String(typeof value === "number" ? Number(value.toFixed(3)) : value);
}

function fields(value, label) {
  const entries = isRecord(value) ? Object.entries(value) : [["answer", value]];
  return entries.filter(([, inner]) => !isBlank(inner))
    .map(([name, inner]) => [name === "answer" ? label : name.replaceAll("_", " "), readable(inner)]);
}

function definitions(entries) {
  return element("dl", {}, entries.filter(Boolean).map(([name, node]) => [element("dt", {}, name), element("dd", {}, node)]));
}

function folded(title, [count, rows], header, cellsOf) {
  const part = rows.length < count ? `, the first and last ${rows.length} shown` : "";
  return count > 0 && element("details", {}, element("summary", {}, `${title} (${count}${part})`),
    element("div", { class: "scroll" }, table(header, rows.map(cellsOf))));
}

function replyCard(name, flags, reply, item, index, seek) {
  const moment = (time) => element("button", { class: "moment", type: "button", onclick: () => seek(time) }, clock(time));
  const text = (words) => element("pre", {}, words);
  const said = item.kind === "ask" ? reply.said.map((one) => text(one[2]))
    : table(["When", "Said"], reply.said.map(([start, , words]) => [moment(start), text(words)]));
  const callCells = ([time, role, finish, tokensIn, tokensOut, latency, raw, reasoning]) => [
    moment(time), `${role}${finish === "stop" ? "" : ` (${finish})`}`, `${tokensIn}/${tokensOut}`, `${latency}`,
    [reasoning && element("pre", { class: "quiet" }, `Thinking: ${reasoning}`), text(raw)],
  ];
  const callHeader = ["When", "Role", "Tokens in/out", "Seconds", "Raw reply"];
  const states = flags.filter((flag) => !["scored", "graders"].includes(flag));
  const scores = reply.scores.map(([metric, value]) => `${metric} ${Number(value.toFixed(3))}`);
  return element("div", { class: "reply", "data-system": name },
    element("h4", {}, name,
      states.map((flag) => element("span", { class: flag === "unsupported" ? "unsure" : "bad" }, flag.replace("_", " "))),
      element("small", {}, scores.join(" · "))),
    definitions([
      reply.reason && ["Not scored", text(reply.reason)],
      reply.said.length ? ["Reply", said] : !reply.reason && ["Reply", element("span", { class: "quiet" }, "It said nothing.")],
      ...fields(reply.result, index.grader),
      ...reply.regraded.map(([metric, other, value]) => ["Other grader", element("span", {},
        element("a", { href: `#explorer?${new URLSearchParams({ benchmark: other, item: item.id })}` }, other),
        value === null ? ` gives no ${metric}` : ` gives ${metric} ${compact(value)}`)]),
    ]),
    folded("Trace", reply.trace, ["When", "Worker", "Action", "Detail"], ([time, worker, action, detail, evidence]) =>
      [moment(time), worker, action, [text(detail), ...evidence.map(moment)]]),
    folded("Calls", reply.calls, callHeader, callCells),
    folded("The grader's calls", reply.grading, callHeader, callCells));
}

function player(item) {
  const absent = (why) => element("p", { class: "absent" }, `${item.video || "The video"} ${why}`);
  if (!item.link) return absent("was not at hand in this run.");
  const why = "cannot be played here. Videos are linked, not copied: run “avtempo view” where the results lie. " +
    "If you did, this browser lacks its codec.";
  const video = element("video", { src: item.link, controls: "", preload: "metadata", playsinline: "" });
  video.addEventListener("error", () => video.replaceWith(absent(why)));
  return video;
}

async function itemView(benchmark, index, position, systems) {
  const block = Math.floor(position / index.block);
  const blocks = await Promise.all(["items", ...systems].map((name) => unpack(benchmark, `${name}-${block}`)));
  const [stored, ...replies] = blocks.map((rows) => rows[position % index.block]);
  const item = { ...stored, id: index.ids[position] };
  const names = systems.map((system) => index.systems[system]);

  const video = player(item);
  const seek = (time) => {
    video.currentTime = time;
    timeline.moveTo(time);
  };
  const lanes = replies.map((reply, at) => ({ ...reply, name: names[at] }));
  const timeline = new Timeline(item, [{ name: "Reference", isReference: true, marks: item.marks }, ...lanes], seek);
  video.addEventListener("timeupdate", () => timeline.moveTo(video.currentTime));
  const start = item.marks[0]?.[0] ?? timeline.range[0];
  if (start > 0) seek(start);

  const about = [index.tasks[position], item.video, ...Object.entries(item.facets).map((facet) => facet.join(" "))];
  return [
    element("h3", {}, `${item.id} `, element("small", {}, about.filter(Boolean).join(" · "))),
    element("p", { class: "question" }, item.question),
    video,
    timeline.node,
    element("div", { class: "reply" }, element("h4", {}, "Reference"),
      definitions([...fields(item.reference, "answer"), item.notice && ["Notice", item.notice]]),
      element("details", {}, element("summary", {}, "The whole prompt"), element("pre", {}, item.prompt))),
    ...replies.map((reply, at) =>
      replyCard(names[at], index.flags[systems[at]][position].split(","), reply, item, index, seek)),
  ];
}
