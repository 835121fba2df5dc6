// The open item: its video, timeline, reference, metrics and replies.
function player(item) {
  const absent = (why) => element("p", { class: "absent" }, `${item.video || "The video"} ${why}`);
  if (!item.link) return absent("was not at hand in this run.");
  const why = "cannot be played here. Videos are linked, not copied: run “avtempo view” where the results lie. " +
    "If you did, this browser lacks its codec.";
  const video = element("video", { src: item.link, controls: "", preload: "metadata", playsinline: "" });
  video.addEventListener("error", () => video.replaceWith(absent(why)));
  return video;
}

function metricsCard(metrics, shown) {
  const define = ({ name, better, ours, definition }) => element("p", { class: "definition" },
    element("strong", {}, name), ours && " (ours)", `: ${definition || "The benchmark does not define it."}`,
    better === "lower" && " Lower is better.");
  const others = metrics.filter((metric) => metric !== shown);
  return element("div", { class: "reply metrics" }, shown && define(shown),
    others.length > 0 && element("details", {}, element("summary", {}, "The other metrics"), others.map(define)));
}

function openingTime(item, timeline) {
  if (item.kind === "ask" && item.time !== null) return Math.min(item.time, timeline.whole[1]);
  return item.marks[0]?.[0] ?? timeline.range[0];
}

function promptOf({ prompt, reworded }) {
  const note = `These systems got a prompt of their own, which "avtempo request" shows: ${reworded.join(", ")}.`;
  return element("details", { class: "prompt" }, element("summary", {}, "The benchmark's prompt"),
    element("pre", {}, prompt), ...(reworded.length ? [element("p", {}, note)] : []));
}

async function itemView({ benchmark, open: position, columns, metric }) {
  const [stored, ...replies] = await benchmark.records(position, columns);
  const item = { ...stored, id: benchmark.ids[position], position };

  const video = player(item);
  const seek = (time) => {
    video.currentTime = time;
    timeline.moveTo(time);
  };
  const lanes = replies.map((reply, at) => ({ ...reply, name: benchmark.systems[columns[at]] }));
  const timeline = new Timeline(item, [{ name: "Reference", isReference: true, marks: item.marks }, ...lanes], seek);
  video.addEventListener("timeupdate", () => timeline.moveTo(video.currentTime));
  const start = openingTime(item, timeline);
  if (start > 0) seek(start);

  const about = [benchmark.tasks[position], item.video, ...Object.entries(item.facets).map((facet) => facet.join(" "))];
  return [
    element("h3", {}, `${item.id} `, element("small", {}, about.filter(Boolean).join(" · "))),
    element("p", { class: "question" }, item.question),
    video,
    timeline.node,
    element("div", { class: "reply" }, element("h4", {}, "Reference"),
      definitions([...fields(item.reference, "answer"), item.notice && ["Notice", item.notice]]),
      promptOf(item)),
    metricsCard(benchmark.metricsOf(position), benchmark.metric(position, metric)),
    ...replies.map((reply, at) => replyCard(benchmark, columns[at], item, reply, seek)),
  ];
}
