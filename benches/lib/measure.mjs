// Helpers that measure and format the wall-clock time of processes.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const REPOSITORY_ROOT = join(import.meta.dirname, "../..");
export const RETAKE_BINARY = process.env.RETAKE ?? join(REPOSITORY_ROOT, "target/release/retake");

// Retake and the reference tools must use the same browser.
process.env.RETAKE_BROWSER ??= execFileSync("sh", ["-c", "command -v chromium-headless-shell || command -v chromium"], {
  encoding: "utf8",
}).trim();

export const createTempDirectory = () => mkdtempSync(join(tmpdir(), "retake-bench-"));

/** @param {number[]} values */
export const computeMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Runs `command` to completion. Throws unless its exit code is in `exitCodes`.
 * @param {string[]} command
 * @param {{ cwd?: string, env?: Record<string, string>, exitCodes?: number[], onSpawn?: (pid: number) => void }} options
 * @returns {Promise<number>} The duration in milliseconds.
 */
export async function timeCommand([program, ...args], { cwd, env, exitCodes = [0], onSpawn } = {}) {
  const start = performance.now();
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  if (child.pid) onSpawn?.(child.pid);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const [exitCode] = await once(child, "close");
  if (!exitCodes.includes(exitCode))
    throw new Error(`${program} ${args.join(" ")} exited with ${exitCode}:\n${output.slice(-3000)}`);
  return performance.now() - start;
}

/**
 * Runs the benchmarks round-robin, so that variation in machine load affects all of them equally.
 * @param {(() => Promise<number>)[]} benchmarks
 * @returns {Promise<number[]>} The median of each, in milliseconds.
 */
export async function runInterleaved(benchmarks, roundCount = Number(process.env.ROUNDS ?? 3)) {
  /** @type {number[][]} */
  const durations = benchmarks.map(() => []);
  for (let round = 0; round < roundCount; round++) {
    for (const [index, benchmark] of benchmarks.entries()) durations[index].push(await benchmark());
  }
  return durations.map(computeMedian);
}

/** @param {number} ms */
export const formatDuration = (ms) =>
  ms < 1000 ? `${ms.toFixed(ms < 100 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`;

/** Runs a Rust benchmark. @param {string} name */
export async function runCargoBenchmark(name) {
  execFileSync("cargo", ["bench", "--quiet", "--locked", "--bench", name], { cwd: REPOSITORY_ROOT, stdio: "inherit" });
}
