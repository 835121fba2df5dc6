// Values of any shape, as labelled rows.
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
