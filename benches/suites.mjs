// Compares `retake run --ci` with Playwright Test at its fastest worker count, on complete suites.
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { apps } from "./lib/apps.mjs";
import { createSuiteFixture } from "./lib/fixture.mjs";
import { formatDuration, runInterleaved } from "./lib/measure.mjs";

/**
 * @param {string} name A key of `apps`.
 * @param {{ fullPage?: boolean, changed?: boolean, includeLowerBound?: boolean }} options
 */
export async function benchmarkSuite(name, { fullPage = false, changed = false, includeLowerBound = false } = {}) {
  const fixture = await createSuiteFixture(name, { fullPage });
  await fixture.timeRetake("new");
  await fixture.timePlaywright(["--update-snapshots", `--workers=${availableParallelism()}`]);
  fixture.server.isRecolored = changed;
  const workerCounts = [
    ...new Set([Math.ceil(availableParallelism() / 2), availableParallelism(), availableParallelism() + 1]),
  ];
  // The `resize` that Playwright fires for a full page sometimes fails one of its own screenshots.
  const exitCodes = changed ? [1] : fullPage ? [0, 1] : [0];
  /** @param {number} workerCount */
  const createPlaywrightTimer = (workerCount) => () => fixture.timePlaywright([`--workers=${workerCount}`], exitCodes);
  const trialDurations = await runInterleaved(workerCounts.map(createPlaywrightTimer), 1);
  const workerCount = workerCounts[trialDurations.indexOf(Math.min(...trialDurations))];
  const [retakeMs, playwrightMs, lowerBoundMs] = await runInterleaved([
    () => fixture.timeRetake(changed ? "changed" : "passed"),
    createPlaywrightTimer(workerCount),
    ...(includeLowerBound ? [fixture.timeLowerBound] : []),
  ]);
  fixture.close();
  const description = [apps[name].description, fullPage && "fullPage", changed && "every capture changed"]
    .filter(Boolean)
    .join(", ");
  console.log(
    `${description}: Retake ${formatDuration(retakeMs)}, Playwright Test ${formatDuration(playwrightMs)} (${workerCount} workers): ${(playwrightMs / retakeMs).toFixed(2)}×`,
  );
  if (includeLowerBound)
    console.log(
      `  the browser's lower bound is ${formatDuration(lowerBoundMs)}, and Retake takes ${(retakeMs / lowerBoundMs).toFixed(2)} times that`,
    );
}

/** Measures duration and Retake's peak memory for a suite, and for ten copies of it. Requires Linux. */
export async function benchmarkScaling() {
  const fixture = await createSuiteFixture("admin");
  await fixture.timeRetake("new");
  async function measureRun() {
    let peakKilobytes = 0;
    /** @type {NodeJS.Timeout | undefined} */
    let pollTimer;
    const ms = await fixture.timeRetake("passed", (pid) => {
      pollTimer = setInterval(() => {
        try {
          peakKilobytes = Math.max(
            peakKilobytes,
            Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0),
          );
        } catch {
          // The process has exited.
        }
      }, 50);
    });
    clearInterval(pollTimer);
    return { ms, text: `${formatDuration(ms)} and ${(peakKilobytes / 1024).toFixed(0)} MB` };
  }
  const small = await measureRun();
  const storiesDirectory = join(fixture.suiteDirectory, "stories");
  for (const file of readdirSync(storiesDirectory)) {
    for (let copyIndex = 1; copyIndex < 10; copyIndex++)
      copyFileSync(join(storiesDirectory, file), join(storiesDirectory, `${copyIndex}-${file}`));
  }
  const large = await measureRun();
  fixture.close();
  console.log(
    `Ten times the stories: from ${small.text} to ${large.text}: ${(large.ms / small.ms).toFixed(1)} times as long`,
  );
}
