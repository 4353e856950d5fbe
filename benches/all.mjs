// Runs the named benchmarks, or all of them. Usage: node benches/all.mjs [NAME...]
import { benchmarkCheck } from "./check.mjs";
import { benchmarkDiff } from "./diff.mjs";
import { runCargoBenchmark } from "./lib/measure.mjs";
import { benchmarkScaling, benchmarkSuite } from "./suites.mjs";
import { benchmarkManySaves, benchmarkSaveToDiff } from "./watch.mjs";

/** @type {Record<string, () => Promise<unknown>>} */
const BENCHMARKS = {
  admin: () => benchmarkSuite("admin", { includeLowerBound: true }),
  gentelella: () => benchmarkSuite("gentelella"),
  swagger: () => benchmarkSuite("swagger"),
  changed: () => benchmarkSuite("admin", { changed: true }),
  "full-page": () => benchmarkSuite("admin", { fullPage: true }),
  scaling: benchmarkScaling,
  diff: benchmarkDiff,
  save: benchmarkSaveToDiff,
  "many-saves": benchmarkManySaves,
  select: () => runCargoBenchmark("select"),
  workstation: () => runCargoBenchmark("workstation"),
  check: benchmarkCheck,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
for (const name of names) {
  if (!(name in BENCHMARKS))
    throw new Error(`unknown benchmark ${name}; expected one of ${Object.keys(BENCHMARKS).join(", ")}`);
  await BENCHMARKS[name]();
}
