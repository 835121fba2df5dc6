// Which items a query lists, and in what order.
const LACKING = ["failed", "no_media"];

// The pair or the one system that the query names, or else all.
function chosenSystems(benchmark, { system, other }) {
  const named = [...new Set([system, other])].filter(Boolean).map((name) => benchmark.systems.indexOf(name));
  return named.length ? named : [...benchmark.systems.keys()];
}

class Filters {
  constructor(benchmark, query) {
    Object.assign(this, { benchmark, query, systems: chosenSystems(benchmark, query) });
    // A system that is chosen alone is compared with each of the rest.
    this.compared = this.systems.length > 1 ? this.systems : [...new Set([...this.systems, ...benchmark.systems.keys()])];
  }

  scores(systems, position) {
    return systems.map((system) => this.benchmark.score(system, position, this.query.metric)).filter((one) => one !== null);
  }

  // The largest difference between a chosen system and one that it is compared with. A missing score makes none.
  gap(position) {
    const [own, all] = [this.scores(this.systems, position), this.scores(this.compared, position)];
    if (!own.length || all.length < 2) return null;
    return Math.max(Math.max(...own) - Math.min(...all), Math.max(...all) - Math.min(...own));
  }

  // A metric such as latency has no best value, so the main one decides in its place.
  isImperfect(system, position) {
    const { benchmark, query } = this;
    const name = benchmark.metric(position, query.metric)?.better === "higher" ? query.metric : "";
    const value = benchmark.score(system, position, name);
    return value !== null && (benchmark.metric(position, name).better === "lower" ? value > 0 : value < benchmark.scale);
  }

  hasStatus(position, status) {
    return this.systems.some((system) => {
      if (status === "imperfect") return this.isImperfect(system, position);
      if (status === "zero") return this.benchmark.score(system, position, this.query.metric) === 0;
      const flags = this.benchmark.flagsOf(system, position);
      return status === "unscored" ? LACKING.includes(flags[0]) : flags.includes(status);
    });
  }

  differs(position, how) {
    if (how === "systems") return this.gap(position) > 0;
    return how === "sharply" ? this.gap(position) >= this.benchmark.scale / 2 : this.hasStatus(position, how);
  }

  // Scores are the first chosen system's, or the mean of all. An item with none comes last.
  sortKey(position) {
    const { sort, system, other } = this.query;
    if (sort === "gap") return -(this.gap(position) ?? -1);
    const scores = this.scores(system || other ? this.systems.slice(0, 1) : this.systems, position);
    const mean = scores.reduce((sum, value) => sum + value, 0) / scores.length;
    return scores.length ? (sort === "lowest" ? mean : -mean) : Number.MAX_VALUE;
  }

  items() {
    const { benchmark, query: { task, metric, status, differ, sort, search = "" } } = this;
    const words = search.trim().toLowerCase();
    const found = benchmark.itemsOf(task).filter((position) =>
      (!metric || benchmark.metric(position, metric)) &&
      (!words || `${benchmark.ids[position]} ${benchmark.questions[position]}`.toLowerCase().includes(words)) &&
      (!status || this.hasStatus(position, status)) &&
      (!differ || this.differs(position, differ)));
    if (!sort) return found;
    const keyed = found.map((position) => [this.sortKey(position), position]);
    return keyed.sort(([a], [b]) => a - b).map(([, position]) => position);
  }
}
